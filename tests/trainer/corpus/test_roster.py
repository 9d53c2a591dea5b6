from collections import Counter

import pytest

from streamfilter.demo import parliament
from streamfilter.events import DatedRole, Intervention, RosterEntry
from streamfilter.ingest import Report, read_interventions
from streamfilter.members import Directory
from trainer.corpus import Corpus
from trainer.corpus.roster import apply_roster, findings


def speech(mp_id, **fields):
    return Intervention(**{"id": mp_id, "mp_id": mp_id, "text": "On ferries."} | fields)


def test_aliases_merge_and_the_erased_vanish():
    entries = RosterEntry(id="ash", name="Ash", aliases=["ash-2"]), RosterEntry(id="x", aliases=["x2"], erased=True)
    speeches = apply_roster(map(speech, ["ash", "ash-2", "x", "x2", "unlisted"]), Directory(entries))
    assert [(m.id, m.name, m.debates) for m in Corpus.of(speeches).members] == [
        ("ash", "Ash", 2),
        ("unlisted", None, 1),
    ]


@pytest.mark.parametrize(
    ("listed", "spoken", "date", "role"),
    [
        ("chair", "member", "2020-12-31", "chair"),
        ("chair", "member", "2021-01-01", "member"),
        ("chair", "member", None, "member"),
        ("government", "member", "2020-01-01", "government"),
        ("member", "guest", "2020-06-01", "member"),
        ("member", "chair", "2020-06-01", "chair"),
        ("member", "government", "2020-06-01", "government"),
        ("guest", "member", "2020-06-01", "guest"),
    ],
)
def test_a_role_holds_between_its_dates(listed, spoken, date, role):
    entry = RosterEntry(id="ash", roles=[DatedRole(role=listed, start="2020-01-01", end="2020-12-31")])
    (corrected,) = apply_roster([speech("ash", role=spoken, date=date)], Directory([entry]))
    assert corrected.role == role


def test_a_clean_corpus_raises_no_doubts():
    assert findings(Corpus.of(parliament.speeches())) == []


@pytest.mark.parametrize(
    ("name", "doubted"),
    [
        ("Upper Ashby Fel", True),
        ("ASHBY FELL, Úpper", True),
        ("Ashby Fell", True),
        ("Lower Ashby Fell", False),
        ("Upper Ashby Fell 2", False),
        ("Upper Fell Ashby", False),
        ("Upper Ashby Bell", False),
        ("Upper Ashby Fella", False),
    ],
)
def test_a_near_namesake_is_a_probable_duplicate(name, doubted):
    speeches = [speech("main", id=f"s{n}", mp_name="Upper Ashby Fell") for n in range(5)]
    found = findings(Corpus.of([*speeches, speech("odd one", mp_name=name)]))
    assert [finding.mp_ids for finding in found] == [("main", "odd one")] * doubted
    assert all("members edit main --alias 'odd one'" in str(finding) for finding in found)


def test_namesakes_who_debate_each_other_are_two_people():
    speeches = [speech(m, id=f"{m}{n}", mp_name="Ashby Fell", debate_id=str(n)) for n in range(5) for m in "ab"]
    assert findings(Corpus.of(speeches)) == []


def test_one_shared_debate_rules_out_a_duplicate():
    speeches = [speech("main", id=f"s{n}", mp_name="Ashby Fell", debate_id=str(n)) for n in range(5)]
    assert findings(Corpus.of([*speeches, speech("odd", mp_name="Ashby Fell", debate_id="0")])) == []


@pytest.mark.parametrize(
    "names", [("Vega Alta", "Vega Alta Norte", "Vega Baja", "Sierra Alta"), ("Vega Sierra", "Vega Serra", "Alta Serra")]
)
def test_names_made_of_other_members_names_are_no_slips(names):
    speeches = [speech(name, id=f"{name}{n}") for at, name in enumerate(names) for n in range(1 if at == 1 else 5)]
    assert findings(Corpus.of(speeches)) == []


def test_whoever_hands_the_floor_round_is_a_probable_chair():
    turns = ["clerk", "a", "clerk", "b", "clerk", "c", "clerk", "a"]
    speeches = [
        speech(
            m, id=f"{n}.{place}", debate_id=str(n), position=place, text="Next." if m == "clerk" else "Ferries. " * 50
        )
        for n in range(8)
        for place, m in enumerate(turns)
    ]
    assert [(finding.kind, finding.mp_ids) for finding in findings(Corpus.of(speeches))] == [("chair", ("clerk",))]
    listed = Directory([RosterEntry(id="clerk", roles=[DatedRole(role="chair")])])
    assert findings(Corpus.of(apply_roster(speeches, listed))) == []


@pytest.mark.real_data
def test_real_chairs_are_found_when_their_role_is_hidden(real_data):
    speeches = list(read_interventions([real_data / "andalusia.jsonl.gz"], Report()))
    chaired = Counter(one.mp_id for one in speeches if one.role == "chair")
    hidden = (one.model_copy(update={"role": "member"}) if one.role == "chair" else one for one in speeches)
    flagged = [finding.mp_ids[0] for finding in findings(Corpus.of(hidden)) if finding.kind == "chair"]
    assert all(chaired[mp_id] for mp_id in flagged)
    assert sum(chaired[mp_id] for mp_id in flagged) > 0.8 * chaired.total()
