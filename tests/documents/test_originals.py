import pytest

from streamfilter.bus import open_bus
from streamfilter.documents.originals import Originals
from streamfilter.events import Refusal
from streamfilter.events.inputs import ReplayedDocument
from streamfilter.ingest.service import serve
from tests.filter.harness import read
from tests.offices import in_background, until


@pytest.mark.parametrize("location", [None, "memory://originals"])
def test_a_watched_file_is_stored_as_it_came_and_a_refused_one_is_told_to_the_desk(
    embedded_settings, tmp_path, location
):
    (folder := tmp_path / "in").mkdir()
    (folder / "quay.txt").write_bytes(content := b"\xef\xbb\xbfQuay works\r\nThe quay is to be mended.\r\n")
    (folder / "rows.jsonl").write_text('{"id": "row", "title": "A row"}\n{"id": "empty"}\n')
    settings = embedded_settings.model_copy(
        update={"watch_documents": folder, "watch_settle": 0.1, "originals": location}
    )
    with open_bus(settings) as bus, in_background(serve, settings):
        [refusal] = until(lambda: read(bus, bus.topics.refusals, Refusal))
        until(lambda: len(read(bus, bus.topics.documents)) == 2)
        file, row = sorted(read(bus, bus.topics.documents, ReplayedDocument), key=lambda document: document.id)
    assert (refusal.source, refusal.place.endswith("rows.jsonl:2")) == ("folder", True)
    assert (file.streamfilter_source, file.streamfilter_original.name, row.streamfilter_original) == (
        "folder",
        "quay.txt",
        None,
    )
    assert b"".join(Originals(settings).read(file.streamfilter_original.sha256)) == content
