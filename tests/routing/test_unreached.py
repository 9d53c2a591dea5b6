import numpy as np
import pytest

from streamfilter.events import Document, Preferences, Routing
from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.routing import Router, unreached
from tests.routing.keywords import keyword_model

MODEL = keyword_model()
FRENCH = "Le gouvernement présente aujourd'hui son projet de loi sur les retraites agricoles"


def reason(*records, **fields):
    (routed,) = Router(MODEL, Directory(records)).route([Document(id="d", **fields)])
    assert Routing.parse(routed.routing).reason == routed.reason
    return routed.reason


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"title": "fishing"}, None),
        ({"title": "tides"}, "no-member-close"),
        ({"title": "The tides of the estuary are getting higher every winter"}, "no-member-close"),
        ({"title": "fishing", "authors": ["coast"]}, "only-authors"),
        ({"title": "tides", "authors": ["coast"]}, "no-member-close"),
        ({"title": "Printer"}, "no-known-term"),
        ({"title": "The printer on the second floor is broken again"}, "no-known-term"),
        ({"text": FRENCH}, "unknown-language"),
        ({"title": "Retraites", "language": "fr-CA"}, "unknown-language"),
    ],
)
def test_a_routing_says_why_nobody_was_notified(fields, expected):
    assert reason(**fields) == expected


@pytest.mark.parametrize("choices", [{"mute_words": ["harbours"]}, {"volume": -3}])
def test_the_reason_shows_no_offices_choices(choices):
    assert reason(Preferences(mp_id="coast", **choices), title="harbours") == reason(title="tides")


def test_an_office_cannot_learn_from_why_that_another_gets_a_text():
    document, other = {"id": "d", "title": "Printer"}, Directory([Preferences(mp_id="town", always_words=["printer"])])
    assert Router(MODEL, other).why(document, "coast") == Router(MODEL).why(document, "coast")


def test_what_is_not_about_policy_is_said_to_be_so(monkeypatch):
    score = Model.score_batch
    monkeypatch.setattr(Model, "score_batch", lambda *given: score(*given)._replace(policy=np.zeros(1, bool)))
    assert reason(title="policy") == "not-policy"
    why = Router(MODEL).why({"id": "d", "title": "policy"}, "coast")
    assert (why.verdict, why.message) == ("not-policy", "Not sent: it does not seem to be about policy.")


def test_the_language_is_detected_only_for_unfamiliar_documents_that_reached_nobody(monkeypatch):
    detected = []
    monkeypatch.setattr(unreached, "is_foreign", lambda texts, _: detected.append(texts[0]))
    for title in (f"fishing {FRENCH}", "tides", FRENCH):
        reason(title=title)
    assert set(detected) == {FRENCH}
