"""Interests, rules and mentions before the first model, in Python, the commands and the API."""

import json

import pytest

import streamfilter
from streamfilter.events import Document, Preferences, RosterEntry
from streamfilter.members import Directory
from streamfilter.routing import Router
from streamfilter.routing.untrained import untrained
from tests.filter.harness import command

MEMBERS = [
    RosterEntry(id="coast", name="Member for Coast", interests=["the price of milk", "UN women"]),
    RosterEntry(id="costa", interests=["pesca de bajura"]),
    Preferences(mp_id="town", always_words=["ferries"], interests=["housing"], mute_words=["estimates"]),
]


@pytest.mark.parametrize("language", [None, "en"])
@pytest.mark.parametrize(
    ("title", "causes"),
    [
        ("Report on the falling prices of milk", {"coast": "interest"}),
        ("The future of the ferry to the islands", {"town": "rule"}),
        ("Letter from the Member for Coast about housing", {"coast": "mention", "town": "interest"}),
        ("Estimates for housing in the coming year", {}),
        ("The state of the roads", {}),
    ],
)
def test_what_offices_ask_for_is_sent(language, title, causes):
    (routed,) = Router(untrained(language), Directory(MEMBERS)).route([Document(id="d", title=title)])
    assert {event.subject: event.data.cause for event in routed.records()} == causes
    assert routed.reason == (None if causes else "no-model")


def test_each_document_is_matched_in_its_own_language():
    router = Router(untrained(), Directory([MEMBERS[1], Preferences(mp_id="coast", always_words=["UN women"])]))
    titles = "Ayudas para las pescas de bajura en la provincia", "Women in the armed forces and their families"
    assert [one.subject for one in router.score({"id": "d", "title": title} for title in titles)] == ["costa"]


def test_python_loads_an_empty_store_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="there is no model in"):
        router = streamfilter.load(tmp_path, members=MEMBERS)
    (event,) = router.score([{"id": "d", "title": "Cuts to the ferries"}])
    assert (event.subject, event.data.model_version) == ("town", "none")
    assert router.why({"id": "d", "title": "The state of the roads"}, "town").verdict == "no-model"
    with pytest.raises(streamfilter.StreamfilterError):
        streamfilter.load(tmp_path, version="v1", members=MEMBERS)


def test_score_and_explain_use_the_roster_and_say_that_there_is_no_model(embedded_settings, tmp_path):
    roster, papers = tmp_path / "roster.jsonl", tmp_path / "papers.jsonl"
    roster.write_bytes(MEMBERS[0].dump())
    papers.write_text(json.dumps({"id": "milk", "title": "The price of milk this winter"}))
    scored = command(embedded_settings, "score", papers, "--roster", roster)
    assert "declared interest: the price of milk" in scored.stdout
    assert "only declared interests, rules and mentions apply" in scored.stderr
    assert (
        "Sent: it is about" in command(embedded_settings, "explain", papers, "--mp", "coast", "--roster", roster).stdout
    )


def test_the_api_answers_once_an_office_has_asked_for_something(site):
    base, headers, paper = "/v1/members/town", site.bearer("town"), {"id": "d", "title": "Cuts to the ferries"}
    assert site.client.post(f"{base}/explain", json=paper, headers=headers).status_code == 503
    site.client.put(f"{base}/preferences", json={"always_words": ["ferry"]}, headers=headers).raise_for_status()
    assert site.client.post(f"{base}/explain", json=paper, headers=headers).json()["verdict"] == "rule"
    scored = site.client.post("/v1/score", json=paper, headers=site.bearer(role="operator")).json()
    assert [event["subject"] for event in scored["notifications"]] == ["town"]
