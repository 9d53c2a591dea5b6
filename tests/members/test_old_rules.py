"""Preferences as 0.1.0 stored them, without a `syntax`."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.events import Preferences
from streamfilter.members import Directory
from streamfilter.routing import Router
from tests.routing.keywords import keyword_model

MODEL = keyword_model()


def read(value):
    directory = Directory()
    assert directory.apply(SimpleNamespace(key="preferences/new", value=value))
    return directory


def stored(**lists):
    return read(json.dumps({"mp_id": "new"} | lists).encode())


@pytest.mark.parametrize(
    ("rules", "yes", "no"),
    [
        (["Housing"], ["social housing", "Housing Bill"], ["the House"]),
        (["Wells"], ["Wells"], ["well"]),
        (["Reading", "golf"], ["Reading"], ["second reading", "read"]),
        (["Rural broadband"], ["rural broadband"], ["broadband"]),
        (["WHO"], ["WHO"], ["who"]),
        (["HEALTH AND SAFETY"], ["Health and safety"], ["HEALTH. SAFETY"]),
        (["COVID"], ["Covid"], []),
        (["rail OR tram"], ["tram"], []),
        (['"Help to Buy" scheme'], ["the Help to Buy scheme"], ["scheme"]),
        (["1) golf"], ["1 golf"], []),
        (["NOT guilty"], ["not guilty"], ["innocent"]),
        (["5* hotels"], ["5* hotels"], ["50 hotels"]),
    ],
)
def test_a_stored_rule_keeps_what_it_meant(rules, yes, no):
    events = Router(MODEL, stored(always_words=rules)).score({"id": text, "title": text} for text in yes + no)
    assert [event.data.document_id for event in events if event.subject == "new"] == yes


def test_what_is_stored_today_is_left_alone():
    chosen = Preferences(mp_id="new", always_words=["Reading", "UNESCO"])
    assert read(chosen.dump()).preferences_of("new") == chosen


ENTRY = st.lists(st.sampled_from([*'()"*., ', " AND ", "NOT ", "Rail", "İ", "RAILWAY"]) | st.characters(codec="utf-8"))


@given(st.lists(ENTRY.map("".join), max_size=3))
def test_anything_that_was_stored_loads_routes_and_can_be_saved_again(entries):
    directory = stored(interests=entries, always_words=entries, mute_words=entries)
    chosen = directory.preferences_of("new")
    assert len(chosen.always_words) == len(entries)
    assert read(chosen.dump()).preferences_of("new") == chosen
    assert Router(MODEL, directory).why({"id": "d", "title": "fishing"}, "coast").notified
