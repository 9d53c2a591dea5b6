import errno

import pytest

from streamfilter.bus import Message
from streamfilter.events import Intervention
from trainer.corpus.speeches import StoredSpeech, TextFile
from trainer.service.training_data import TrainingData

SPEECH = Intervention(id="1", mp_id="a", text="The House’s cod.", title="Cod " * 30, tags=("fish",), date="2020-01-02")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "texts"


@pytest.fixture
def data(path):
    with path.open("w+b") as file:
        yield TrainingData(TextFile(file))


def send(data, key, **changes):
    value = SPEECH.model_copy(update=changes | {"id": key}).dump()
    return data.take_intervention(Message("interventions", 0, 0, key, value, 0))


def test_a_text_is_stored_once_outside_memory_and_a_chairs_not_at_all(data, path):
    assert [send(data, "1"), send(data, "1"), send(data, "2", role="chair"), send(data, "2", role="chair")] == [
        1,
        0,
        1,
        0,
    ]
    (speech,) = data.interventions.records.values()
    assert (len(data.interventions), path.read_text(), SPEECH.text in speech) == (2, SPEECH.text, False)
    assert all(getattr(speech, name) == getattr(SPEECH, name) for name in (*StoredSpeech._fields[:-3], "text"))


def test_a_corrected_or_deleted_text_is_overwritten(data, path):
    for key, text in [("1", "A slip."), ("2", "Gone."), ("3", "Kept."), ("1", "Mended.")]:
        send(data, key, text=text)
    assert data.take_intervention(Message("interventions", 0, 4, "2", None, 0))
    assert path.read_text().strip("\0") == "Kept.Mended."
    assert [speech.text for speech in data.interventions.records.values()] == ["Kept.", "Mended."]


def test_a_full_disk_loses_no_speech(data, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for key, pwrite in [("1", full), ("2", lambda *_: 3)]:
        with monkeypatch.context() as patch:
            patch.setattr("os.pwrite", pwrite)
            send(data, key)
    send(data, "3")
    assert [speech.text for speech in data.interventions.records.values()] == [SPEECH.text] * 3
