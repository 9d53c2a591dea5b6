import pytest

from streamfilter.events import Document, Preferences
from streamfilter.routing.rule_preview import preview_rules
from tests.routing.keywords import bill, keyword_model

VOCABULARY = keyword_model().vocabulary


def outcome(document, **choices):
    return preview_rules(VOCABULARY, Preferences(mp_id="north", **choices), (), [Document(id="d", **document)])[0]


@pytest.mark.parametrize(
    ("choices", "cautions"),
    [
        ({"interests": ["I am interested in anything that affects the farmers of my area"]}, ["sentence"]),
        ({"always_words": ["rail freight NOT rail"]}, ["contradiction"]),
        ({"always_words": ["(rail OR tram) NOT (tram OR rail)"]}, ["contradiction"]),
        ({"always_words": ["(rail OR tram) NOT rail freight"]}, []),
        ({"mute_words": ["golf, tennis"]}, ["comma"]),
        ({"mute_words": ["golf or tennis"]}, ["lower-case-operator"]),
        ({"mute_words": ["Housing"]}, ["capitals"]),
        ({"interests": ["of the"]}, ["no-words"]),
    ],
)
def test_an_entry_that_can_match_nothing_or_is_likely_a_slip_says_so(choices, cautions):
    assert outcome({"title": "The cost of housing"}, **choices).cautions == cautions


def test_an_interest_is_tried_at_the_offices_volume():
    passing = {"text": bill("cod", pages=1)}
    assert [outcome(passing, interests=["cod"], volume=volume).documents for volume in (0, 2)] == [[], [0]]
