from dataclasses import replace

import pytest

from streamfilter.events import Document, Preferences, RosterEntry
from streamfilter.members import Directory
from streamfilter.routing import Router
from streamfilter.text.names import MOST_NAMED
from tests.routing.keywords import bill, keyword_model

MODEL = keyword_model()
MODEL = replace(MODEL, members=tuple(replace(one, name=f"Member for {one.id.title()}") for one in MODEL.members))
NAMING = {"title": "Minutes", "text": "The Member for Coast was thanked."}


def sent(*records, **fields):
    return {one.subject: one.data for one in Router(MODEL, Directory(records)).score([{"id": "d", **fields}])}


def causes(*records, **fields):
    return {mp_id: data.cause for mp_id, data in sent(*records, **fields).items()}


def test_a_mention_arrives_at_any_volume_with_the_name_and_its_passage():
    data = sent(Preferences(mp_id="coast", volume=-3), text=bill(NAMING["text"]))["coast"]
    assert (data.cause, data.score, data.threshold, data.terms) == ("mention", 1, 0, ("Member for Coast",))
    assert data.passage.startswith(NAMING["text"])


@pytest.mark.parametrize(
    ("choices", "fields", "cause"),
    [
        ({}, {"title": "fishing"}, "mention"),
        ({"interests": ["minutes"]}, {}, "mention"),
        ({"always_words": ["minutes"]}, {}, "rule"),
        ({"mentions": False}, {"title": "fishing"}, "model"),
        ({"mentions": False}, {}, None),
        ({"mute_words": ["minutes"]}, {}, None),
        ({}, {"authors": ["coast"]}, None),
        ({}, {"only_for": ["town"]}, None),
    ],
)
def test_what_comes_before_and_after_a_mention(choices, fields, cause):
    assert causes(Preferences(mp_id="coast", **choices), **NAMING | fields).get("coast") == cause


def test_the_roster_and_the_speeches_both_give_names():
    entry = RosterEntry(id="shore", name="Avon Tavistock", aliases=["coast"])
    for title in ("Avon Tavistock", "The Member for Coast"):
        assert sent(entry, title=title)["shore"].terms == ("Avon Tavistock",)


def test_only_those_who_sit_are_mentioned():
    assert causes(title="The Member for Moor") == {}
    assert causes(RosterEntry(id="moor"), title="The Member for Moor") == {"moor": "mention"}
    assert causes(RosterEntry(id="coast", end="2020-01-01"), **NAMING) == {}


def test_a_list_of_names_mentions_only_those_in_its_title():
    roster = [RosterEntry(id=f"seat{number}", name=f"Member for Seat{number}") for number in range(MOST_NAMED + 1)]
    names = [entry.name for entry in roster]
    assert len(causes(*roster, text="; ".join(names[1:]))) == MOST_NAMED
    assert causes(*roster, title=f"Motion by the {names[0]}", text="; ".join(names)) == {"seat0": "mention"}


def test_a_running_router_follows_a_new_name_and_the_switch():
    directory, document = Directory(), Document(id="d", title="Avon Tavistock")
    router = Router(MODEL, directory)
    for record, notified in [
        (RosterEntry(id="coast", name="Avon Tavistock"), True),
        (Preferences(mp_id="coast", mentions=False), False),
    ]:
        directory.put(record)
        router = router.refreshed(MODEL, directory, router.today)
        assert router.why(document, "coast").notified is notified
    assert router.why(document, "coast").message.endswith("It names the member, but mentions are switched off.")


def test_a_model_is_judged_without_mentions():
    (routed,) = Router.for_judging(MODEL).route([Document(id="d", title="housing and sheep", text=NAMING["text"])])
    assert list(routed.notifications) == ["town", "town-old"]
