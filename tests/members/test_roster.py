import datetime as dt

import pytest

from streamfilter.events import DatedRole, RosterEntry
from streamfilter.members import Directory
from streamfilter.members.roster import merge_rows, plan_import

TODAY = dt.date(2025, 6, 1)


def plan(rows, stored=(), speakers=(), complete=False):
    return plan_import(rows, Directory(stored), speakers, TODAY, complete=complete)


def test_rows_for_each_term_become_one_entry_in_any_order():
    rows = [
        RosterEntry(id="a", start="2024-07-05", roles=[DatedRole(role="government", start="2024-07-09")]),
        RosterEntry(id="a", name="Member for Ash", start="2010-05-07", end="2024-05-30", aliases=["a1"]),
        RosterEntry(id="a", interests=["rail"]),
    ]
    (entry,) = merge_rows(rows)
    assert merge_rows(reversed(rows)) == [entry]
    assert (entry.name, entry.start, entry.end) == ("Member for Ash", dt.date(2010, 5, 7), None)
    assert (entry.aliases, entry.interests, entry.role_on(TODAY)) == (("a1",), ("rail",), "government")


def test_an_import_keeps_what_its_rows_leave_out():
    stored = RosterEntry(id="a", name="Member for Ash", aliases=["a1"], end="2024-05-30")
    (entry,) = plan([RosterEntry(id="a", aliases=["a2"], interests=["rail"])], [stored]).changed
    assert entry == RosterEntry(id="a", name=stored.name, aliases=["a1", "a2"], end=stored.end, interests=["rail"])
    assert plan([RosterEntry(id="a")], [stored])[:2] == ([], 1)


@pytest.mark.parametrize(("fields", "complete"), [({"start": "2025-01-01"}, False), ({}, True)])
def test_a_departed_member_can_come_back(fields, complete):
    (entry,) = plan([RosterEntry(id="a", **fields)], [RosterEntry(id="a", end="2024-05-30")], complete=complete).changed
    assert entry.absence(TODAY) is None


def test_only_a_complete_file_ends_those_whom_it_leaves_out():
    rows = [RosterEntry(id="a", aliases=["a1"])]
    stored = [RosterEntry(id="b", start=TODAY), RosterEntry(id="gone", end="2020-01-01")]
    partial, whole = (plan(rows, stored, ["a1", "c"], complete) for complete in (False, True))
    assert partial.unlisted == whole.unlisted == ["b", "c"]
    assert partial.changed == rows
    assert [entry.absence(TODAY) for entry in whole.changed] == [None, "left on 2025-05-31", "left on 2025-05-31"]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (RosterEntry(id="x"), "x was erased"),
        (RosterEntry(id="x1"), "x1 was erased"),
        (RosterEntry(id="fresh", aliases=["x1"]), "x1 was erased"),
        (RosterEntry(id="b", aliases=["a1"]), "a1 is already an alias of a"),
        (RosterEntry(id="a1", aliases=["a"]), "a1 is already an alias of a"),
        (RosterEntry(id="a", erased=True), "members erase"),
    ],
)
def test_a_refused_row_does_not_stop_the_others(row, reason):
    stored = [RosterEntry(id="x", aliases=["x1"], erased=True), RosterEntry(id="a", aliases=["a1"])]
    planned = plan([row, RosterEntry(id="good")], stored)
    assert planned.changed == [RosterEntry(id="good")]
    assert reason in planned.refused[row.id]


def test_the_latest_term_gives_the_party_and_the_committees():
    rows = [
        RosterEntry(id="a", start="2024-07-05", party="Tide", committees=["Fish"]),
        RosterEntry(id="a", start="2024-07-05", committees=["Rail"], emails=["a@example.org"]),
        RosterEntry(id="a", start="2010-05-07", end="2024-05-30", party="Moor", constituency="Ash", committees=["Art"]),
    ]
    (entry,) = merge_rows(rows)
    assert (entry.party, entry.constituency, entry.committees) == ("Tide", "Ash", ("Fish", "Rail"))
    (later,) = plan([RosterEntry(id="a", committees=["Health"])], [entry]).changed
    assert later == entry.model_copy(update={"committees": ("Health",)})


def test_rows_of_one_file_cannot_claim_the_same_alias():
    rows = [RosterEntry(id=a, aliases=[b]) for a, b in (("a", "x"), ("b", "a"), ("c", "x"), ("x", "b"))]
    assert plan(rows).refused == {"c": "x is already an alias of b", "x": "x is already an alias of b"}


def test_joining_two_ids_stops_nobodys_alerts():
    assert plan([RosterEntry(id="a", aliases=["b"]), RosterEntry(id="c", end="2020-01-01")], [], "abc").stopped == ["c"]
