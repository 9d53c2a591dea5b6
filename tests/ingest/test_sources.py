import bz2
import gzip
import io
import lzma
import re
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.ingest import limits, sources
from tests.ingest.files import commons_day, documents, pdf, reasons, roster, rss, speeches, workbook, zipped

LINE = b'{"id": "a", "title": "Fisheries"}\n'


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda content: zipped({"in/a": content, "__MACOSX/._a": b"\0\1"}),
        lambda content: lzma.compress(tarred({"./a": content, "./.DS_Store": b"\0\1"})),
        lambda content: zipped({"t": tarred({"../a": gzip.compress(content)})}),
    ],
)
def test_packing_is_recognised_without_a_name(pack):
    found, report = documents(("x", pack(LINE)))
    assert [document.id for document in found] == ["a"]
    assert not report.problems


def test_a_bad_file_stops_nothing_and_has_its_place(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"1.pdf": b"%PDF-1.4 nothing", "2.jsonl": LINE}))
    (tmp_path / "b.gz").write_bytes(gzip.compress(LINE * 50)[:-12])
    (tmp_path / "c.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(8)) * 9)
    (tmp_path / "d.jsonl").write_bytes(LINE)
    found, report = documents(tmp_path / "missing", tmp_path)
    assert len(found) == 2
    assert [(p.outcome, p.place.removeprefix(f"{tmp_path}/")) for p in report.problems] == [
        ("refused", "missing"),
        ("refused", "a.zip/1.pdf"),
        ("refused", "b.gz"),
        ("skipped", "c.png"),
    ]


def test_the_wrong_kind_of_file_is_refused_only_if_it_was_named(tmp_path):
    (tmp_path / "bill.pdf").write_bytes(pdf(["A Bill"]))
    assert reasons(speeches(tmp_path / "bill.pdf")[1]).startswith("refused")
    assert reasons(speeches(tmp_path)[1]) == f"skipped {tmp_path}/bill.pdf: a PDF file gives no interventions"


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda c: zipped({"a": c, "b": c}), lambda c: gzip.compress(tarred({"a": c, "b": c}))]
)
def test_a_file_that_unpacks_too_far_is_refused_once(monkeypatch, pack):
    monkeypatch.setattr(sources, "FREE_EXPANSION_BYTES", 2**20)
    found, report = documents(("bomb", pack(b"{" + b" " * 2**23)), ("good", LINE))
    assert (len(found), report.refused) == (1, 1)
    assert "200 times its size" in reasons(report)


def test_nesting_and_the_number_of_files_are_limited(monkeypatch):
    content = LINE
    for _ in range(limits.MAX_LAYERS + 1):
        content = gzip.compress(content)
    assert "layers" in reasons(documents(("x", content))[1])
    monkeypatch.setattr(sources, "MAX_ARCHIVE_FILES", 2)
    found, report = documents(("x", zipped(dict.fromkeys("abcd", LINE))))
    assert (len(found), report.refused) == (2, 1)


def test_a_damaged_member_leaves_the_rest_of_a_zip():
    content = bytearray(zipped({"a": LINE * 9, "b": LINE}))
    content[40] ^= 0xFF
    found, report = documents(("x.zip", bytes(content)))
    assert len(found) == 1
    assert reasons(report).startswith("refused x.zip/a: it is damaged")


SOUND = [
    LINE * 3,
    b"id,speaker,text,date\n1,Saltmarsh,Fish,2024-03-05\n",
    commons_day("a", (1, "Fish"))[1].encode(),
    gzip.compress(tarred({"a": LINE})),
    zipped({"a": LINE}),
    zipped({"word/document.xml": "<document><p>Fish</p></document>"}),
    workbook({"One": [["id", "speaker", "text"], [1, "Saltmarsh", "Fish"]]}),
    pdf(["A Bill"]),
    rss(("1", "Fish", "Quotas")),
    b"<html><title>Fish</title><p>Quotas</p></html>",
]


@pytest.mark.parametrize("sound", SOUND, ids=range(len(SOUND)))
@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), max_size=3), st.booleans())
def test_damage_never_crashes_and_never_goes_unreported(sound, changes, cut):
    content = bytearray(sound)
    for where, byte in changes:
        content[int(where * len(content))] = byte
    for read in (documents, speeches, roster):
        found, report = read(("x", bytes(content[: -7 if cut else None])))
        assert found or report.problems
        assert not re.search("TypeError|AttributeError|IndexError|KeyError", reasons(report))
