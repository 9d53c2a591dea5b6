import datetime as dt
import random
import time

import pytest
import sqlalchemy as sa

from streamfilter.documents.originals import Originals
from streamfilter.events import Withdrawal
from streamfilter.inbox import archive, archiving, offices, outcomes, reports, tables, text_search, withdrawals
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox.archive import Filters, document_key
from tests.desk import found, paper, shelve
from tests.offices import event, items, store

SPELLINGS = ["HC 1204", "hc1204", "HC-1204", "H.C. 1204", "hc/1204", "HC\u00a01204"]


def texts(database, ids=(), document_id="d1"):
    versions = archive.versions_of(database, ids, document_key(document_id))
    return [archive.document_of(database, version).text for version in versions]


def test_each_version_is_kept_once_and_only_the_latest_is_searched(database, office_settings):
    first = shelve(database, office_settings, paper(text="Sixteen turbines\0."), paper(text="Sixteen  turbines\0."))
    shelve(database, office_settings, paper(text="Twenty turbines.", tags=["a"]), paper(text="Twenty turbines."))
    with database.writing() as connection:  # as when the topic is read again
        connection.execute(tables.positions.delete())
    archiving.store_documents(database, office_settings, first)
    assert texts(database) == ["Sixteen  turbines\0.", "Twenty turbines."]
    assert (found(database, "twenty turb"), found(database, "sixteen")) == (["d1"], [])
    assert found(database, "", *Filters(tag="a").conditions()) == []


def test_search_finds_references_however_they_are_typed_and_filters(database, office_settings):
    cited = [paper(f"cited-{'x' * n}", text=f"{'Filler. ' * 5000}See ({ref}).") for n, ref in enumerate(SPELLINGS)]
    others = paper("apart", text="HC 99 names 1204 ships"), paper("longer", text="HC 12045")
    dated = paper("tax", "Économie", "A tax, from 2024", date="2024-03-01", tags=["Body: X"], streamfilter_source="api")
    shelve(database, office_settings, *cited, *others, dated)
    for query in SPELLINGS:
        assert found(database, query) == [one.id for one in reversed(cited)], query
    for query in ("tax 2024", "ECONOM", "\"tax' & (2024:*"):
        assert found(database, query) == ["tax"]
    for filters in (Filters(date_to=dt.date(2024, 3, 1)), Filters(tag="body:  x"), Filters(source="api")):
        assert found(database, "", *filters.conditions()) == ["tax"]
    assert "tax" not in found(database, "", *Filters(date_from=dt.date(2024, 3, 2)).conditions())
    assert (found(database, "?!"), archive.sources(database)) == ([], ["api", "bus"])


def test_common_and_rare_queries_page_through_what_a_plain_scan_finds(database, office_settings):
    chance, words = random.Random(0), ["".join(three) * 2 for three in zip("abcdefgh", "ijklmnop", strict=True)]
    held = {f"d{n}": {word for rank, word in enumerate(words) if chance.random() < 0.5**rank} for n in range(120)}
    shelve(database, office_settings, *(paper(name, "Paper", " ".join(text)) for name, text in held.items()))
    for wanted in [chance.sample(words, chance.randint(1, 2)) for _ in range(12)]:
        listed, before = [], None
        while not listed or before:
            page, before = archive.find(database, (), query=" ".join(wanted), before=before, limit=25)
            listed += [one.details.id for one in page] or [None]
        assert listed == ([name for name in reversed(held) if held[name] >= set(wanted)] or [None])


def test_an_inbox_is_searched_by_whole_text_but_not_by_a_version_for_others(database, office_settings):
    store(database, office_settings, event(), event(document_id="d2"), event("south", "d3"))
    shelve(database, office_settings, *(paper(name, text="Eelgrass", tags=[name]) for name in ("d1", "d2", "d3")))
    shelve(database, office_settings, paper("d2", text="Eelgrass secret", only_for=["south"]))
    assert [item.data.document_id for item in items(database, query="eelgrass")] == ["d1"]
    assert items(database, query="secret") == items(database, filters=Filters(tag="d3")) == []
    assert (texts(database, ("north",), "d2"), texts(database, ("south",), "d2")[-1]) == (
        ["Eelgrass"],
        "Eelgrass secret",
    )


def test_who_may_see_a_named_a_replayed_and_an_older_document(database, office_settings):
    store(database, office_settings, event(document_id="old"))
    shelve(database, office_settings, paper("old"), at=1000)
    shelve(database, office_settings, paper("named", only_for=["north"]), paper("open"), paper("none", only_for=[]))
    replays = [paper(name, only_for=["north"], streamfilter_replay=True) for name in ("open", "expired")]
    shelve(database, office_settings, *replays, paper("old", streamfilter_replay=True))
    everything = found(database)
    assert len(everything) == 5
    for mp_id, visible in {"north": ["open", "named", "old"], "south": ["open"]}.items():
        assert found(database, ids=(mp_id,)) == found(database, "silted", ids=(mp_id,)) == visible
        assert [name for name in everything if texts(database, (mp_id,), name)] == visible


def test_a_message_from_the_far_future_is_filed_under_today(database, office_settings):
    shelve(database, office_settings, paper(), at=1e15)
    assert archive.summary(database, document_key("d1")).published <= time.time()


def test_an_erasure_leaves_the_document_without_the_member(database, office_settings):
    shelve(database, office_settings, paper(authors=["north", "south"], only_for=["north"]))
    offices.erase(database, "north")
    shelve(database, office_settings, paper("d2", authors=["north"]))
    with database.reading() as connection:
        rows = [row for table in tables.metadata.sorted_tables for row in connection.execute(table.select())]
    assert [row for row in rows if "north" in repr(row)] == [("north",)]  # the list of the erased
    assert found(database, ids=("south",)) == ["d2"]


def test_retention_deletes_nothing_by_default_and_keeps_a_shared_file_and_the_totals(database, office_settings):
    originals = Originals(office_settings)
    own, shared = originals.put("a.txt", b"own"), originals.put("b.txt", b"shared")
    old = paper("own", streamfilter_original=own), paper("shared", streamfilter_original=shared)
    shelve(database, office_settings, *old, at=time.time() - 40 * 86_400)
    shelve(database, office_settings, paper("new", streamfilter_original=shared))
    reports.refresh(database, office_settings)
    assert archiving.prune(database, office_settings) == 0
    brief = office_settings.model_copy(update={"archive_days": 30})
    assert archiving.prune(database, brief) == 2
    assert (found(database, "silted"), list(originals.read(shared.sha256))) == (["new"], [b"shared"])
    with pytest.raises(FileNotFoundError):
        next(originals.read(own.sha256))
    reports.refresh(database, brief)
    assert sum(month.documents for month in reports.months(database).values()) == 3
    with database.reading() as connection:
        assert connection.scalar(sa.text("SELECT count(*) FROM archive_search")) == 1


def test_a_share_is_reported_only_over_five_offices(database, office_settings):
    def shares():
        reports.refresh(database, office_settings)
        [totals] = reports.months(database).values()
        return totals.alerts, totals.read, totals.relevant

    def mark(mp_id, relevant):
        inbox.set_verdict(database, (mp_id,), items(database, mp_id)[0], relevant)

    store(database, office_settings, *(event(f"m{n}", name) for n in range(4) for name in ("a", "b")))
    for n in range(4):
        mark(f"m{n}", True)
    assert shares() == (8, None, None)
    store(database, office_settings, event("m4", "a"), event("m4", "b"))
    assert shares() == (10, 40, None)
    mark("m4", False)
    assert shares() == (10, 50, 80)


def test_a_text_with_more_words_than_the_index_holds_is_still_stored(database, office_settings):
    text = " ".join(f"{n:040}" for n in range(30_000))
    assert len(text_search.indexed_words(text)) < len(text)
    shelve(database, office_settings, paper(text=text))
    assert (found(database, f"{7:040}"), texts(database)) == (["d1"], [text])


def test_a_document_known_only_by_a_replays_copy_is_never_widened_when_it_is_sent_again(database, office_settings):
    shelve(database, office_settings, paper(only_for=["north"], streamfilter_replay=True))
    [version] = archive.versions_of(database, (), document_key("d1"))
    assert archive.document_of(database, version).only_for == ("north",)


def test_a_sending_by_hand_that_a_withdrawal_overtook_can_be_repeated(database, office_settings):
    shelve(database, office_settings, paper())
    [version] = archive.versions_of(database, (), document_key("d1"))
    outcomes.note_sent(database, version, ["north"], "See page 2")
    assert outcomes.already_have(database, version) == {"north"}
    with database.writing() as connection:
        for record in (Withdrawal(document_id="d1", withdrawn_at=time.time()), None):
            withdrawals.apply(connection, {"d1": record})
    assert outcomes.already_have(database, version) == set()
    assert outcomes.sent_by_hand(database, version.key) == {"north": "See page 2"}
