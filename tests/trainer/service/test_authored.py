"""Documents with authors, from the documents topic to the corpus."""

import datetime as dt

import pytest

from streamfilter.bus import Outgoing, open_bus
from streamfilter.delivery import backfill as feeding
from streamfilter.delivery.service import deliver
from streamfilter.documents.backfill import waiting
from streamfilter.documents.withdrawals import withdraw
from streamfilter.events import Document, RosterEntry
from streamfilter.filter.replay import replay_documents
from streamfilter.filter.service import serve as run_filter
from streamfilter.members.authored import MAX_TEXT_CHARACTERS, retract_authored
from tests.filter.harness import command, publish, read, until
from tests.offices import in_background
from tests.trainer.service.rig import SPEECHES, Rig

BILL = Document(id="bill", title="Ferries Bill", date=dt.date(2025, 1, 6), authors=["saltmarsh", "gullhaven"])
MOTION = Document(id="motion", text="That the harbour be dredged", date=dt.date(2025, 2, 3), authors=["saltmarsh"])


def learnt(rig):
    rig.wait(300)
    return {document.id: document.authors for document in rig.corpus.authored}


def test_each_is_copied_once_and_the_first_model_has_them(bus, bus_settings, monkeypatch):
    rig = Rig(bus_settings, bus)
    rig.watch_fits(monkeypatch)
    long = Document(id="long", text="fish " * 10_000, authors=["old-id"])
    private = MOTION.model_copy(update={"only_for": ("gullhaven",)})
    publish(bus, [BILL, long, private, Document(id="news", title="No authors")])
    bus.publish([Outgoing(bus.topics.documents, "bad", b"{")])
    rig.send_member(RosterEntry(id="saltmarsh", aliases=["old-id"]))
    rig.send(SPEECHES)
    with rig.stack:
        rig.start()
        until(lambda: rig.wait(5))
        bill, cut = rig.corpus.authored
        assert (bill, cut.authors, len(cut.text), bool(cut.date)) == (BILL, ("saltmarsh",), MAX_TEXT_CHARACTERS, True)
        rig.start()
        publish(bus, [MOTION])
        until(lambda: "motion" in learnt(rig))
    assert sorted(message.key for message in read(bus, bus.topics.authored)) == ["bill", "long", "motion"]


def test_they_outlast_the_documents_topic_in_a_backup(trained, tmp_path):
    publish(trained.bus, [BILL])
    trained.wait(0)
    assert "authored 1" in command(trained.settings, "backup", tmp_path / "backup.gz").stdout
    settings = trained.settings.model_copy(update={"data_dir": tmp_path / "new"})
    command(settings, "restore", tmp_path / "backup.gz")
    with open_bus(settings) as trained.bus, trained.stack:
        trained.start()
        assert learnt(trained) == {"bill": BILL.authors}


def test_an_archive_is_learnt_without_being_routed(trained, write_records):
    result = command(trained.settings, "publish", "authored", write_records([BILL, Document(id="news", title="News")]))
    assert (result.stdout, "skipped document news" in result.stderr) == ("Published 1 authored document.\n", True)
    assert (learnt(trained), read(trained.bus, trained.bus.topics.documents)) == ({"bill": BILL.authors}, [])


def test_an_amendment_replaces_or_removes_one(trained):
    publish(trained.bus, [BILL, MOTION])
    assert list(learnt(trained)) == ["bill", "motion"]
    publish(trained.bus, [BILL.model_copy(update={"authors": ()}), MOTION.model_copy(update={"authors": ("x",)})])
    assert learnt(trained) == {"motion": ("x",)}


@pytest.mark.parametrize("copied", [True, False])
def test_a_retracted_one_stays_out_until_it_is_published_again(trained, copied):
    publish(trained.bus, [BILL, MOTION])
    if copied:
        learnt(trained)
    retract_authored(trained.bus, ["bill"])
    replay_documents(trained.bus, since=0)
    trained.start()
    assert list(learnt(trained)) == ["motion"]
    publish(trained.bus, [BILL])
    assert list(learnt(trained)) == ["bill", "motion"]


def test_a_withdrawn_one_stays_out_even_if_it_is_published_again(trained):
    publish(trained.bus, [BILL, MOTION])
    learnt(trained)
    withdraw(trained.bus, ["bill"])
    publish(trained.bus, [BILL])
    assert list(learnt(trained)) == ["motion"]


@pytest.mark.parametrize("copied", [True, False])
def test_retract_finds_them_by_file_or_by_member(trained, write_records, copied):
    publish(trained.bus, [BILL, MOTION, MOTION.model_copy(update={"id": "stays"})])
    if copied:
        learnt(trained)
    assert "Found 1 of the 3" in command(trained.settings, "retract", "authored", "--mp", "gullhaven", "--yes").stdout
    file = write_records([BILL, MOTION])
    assert "Found 1 of the 2" in command(trained.settings, "retract", "authored", file, "--yes").stdout
    assert list(learnt(trained)) == ["stays"]


@pytest.mark.parametrize("copied", [True, False])
def test_an_erased_member_is_the_author_of_nothing(trained, copied):
    publish(trained.bus, [BILL, MOTION])
    if copied:
        learnt(trained)
    assert command(trained.settings, "members", "erase", "saltmarsh", "--yes").exit_code == 0
    assert learnt(trained) == {"bill": ("gullhaven",)}
    latest = {message.key: message.value for message in read(trained.bus, trained.bus.topics.authored)}
    assert not any(b"saltmarsh" in (value or b"") for value in latest.values())


def test_what_is_retracted_or_reinstated_while_a_backfill_waits_stays_so(trained, write_records, monkeypatch):
    settings, others = trained.settings, [MOTION.model_copy(update={"id": name}) for name in ("back", "gone")]
    command(settings, "publish", "documents", write_records([BILL, MOTION, *others]), "--backfill")
    assert "Found 1 of the 4" in command(settings, "retract", "authored", "--mp", "gullhaven", "--yes").stdout
    command(settings, "withdraw", "back", "gone")
    command(settings, "withdraw", "back", "--undo")
    monkeypatch.setattr(feeding, "LOOK_SECONDS", 0.1)
    with in_background(run_filter, settings), in_background(deliver, settings):
        until(lambda: not waiting(trained.bus))
    assert sorted(learnt(trained)) == ["back", "motion"]


def test_a_backfill_that_names_no_authors_leaves_an_authored_document_alone(trained, write_records):
    command(trained.settings, "publish", "authored", write_records([BILL]))
    learnt(trained)
    publish(trained.bus, [BILL.model_copy(update={"authors": (), "backfill": True})])
    assert learnt(trained) == {"bill": BILL.authors}
