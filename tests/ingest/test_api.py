import json

import pytest

from streamfilter.demo import parliament
from streamfilter.errors import BusError
from streamfilter.ingest import limits
from streamfilter.model.store import ModelStore
from tests.ingest.files import commons_day, pdf

FISH = {"id": "a", "title": "Fish"}


def keys(site, topic="documents"):
    with site.bus.reader(getattr(site.bus.topics, topic)) as reader:
        return [message.key for message in reader.drain()]


@pytest.fixture
def post(site):
    token = site.bearer(role="ingest")
    return lambda path, headers=None, **body: site.client.post(f"/v1/{path}", headers=token | (headers or {}), **body)


def test_a_record_a_batch_and_files_are_on_the_bus_when_the_answer_comes(site, post):
    answers = [
        post("documents", json=FISH),
        post("documents", json=[FISH | {"id": "b"}, FISH | {"id": "c"}]),
        post("documents", files=[("file", ("bill.pdf", pdf(["Fish Bill", "First"]))), ("file", ("note.txt", "Roads"))]),
        post("documents?name=bill.pdf", content=pdf(["Fish Bill", "Corrected"])),
        post("documents?column=title=Asunto", content="id;Asunto\nd;Pesca\n", headers={"content-type": "text/csv"}),
    ]
    assert [(answer.status_code, answer.json()["published"]) for answer in answers] == [
        (200, n) for n in (1, 2, 2, 1, 1)
    ]
    assert keys(site) == [identifier for answer in answers for identifier in answer.json()["ids"]]
    assert answers[2].json()["ids"][0] == answers[3].json()["ids"][0]


def test_the_good_part_of_a_batch_goes_on(site, post):
    answer = post("documents", json=[{"id": "empty"}, FISH])
    assert (answer.status_code, keys(site)) == (207, ["a"])
    assert answer.json()["problems"][0]["place"] == "upload.json, item 1"


@pytest.mark.parametrize(
    "body", [{"content": "not json"}, {"content": ""}, {"json": {"id": "a"}}, {"files": {"field": (None, "no file")}}]
)
def test_nothing_usable_is_refused(site, post, body):
    assert (post("documents", **body).status_code, keys(site)) == (422, [])


@pytest.mark.parametrize("query", ["column=nonsense", "column=words=Text", "encoding=nonsense", "dates=any"])
def test_a_wrong_option_is_the_senders_fault(post, query):
    assert post(f"documents?{query}", json=FISH).status_code == 422


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused(site, post, monkeypatch, chunked):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 10)
    content = json.dumps(FISH).encode()
    assert (post("documents", content=iter([content]) if chunked else content).status_code, keys(site)) == (413, [])


def test_a_corrected_sitting_replaces_the_old_one(post):
    old, new = commons_day("a", (1, "Cod"), (2, "Hake"))[1], commons_day("b", (1, "Ling"))[1]
    answers = [post("interventions", content=day).json() for day in (old, new, old)]
    assert [(a["published"], a["deleted"], a["skipped"]) for a in answers] == [(2, 0, 0), (1, 1, 0), (0, 0, 1)]


def test_no_success_is_claimed_without_the_bus(site, post, monkeypatch):
    def down(*_):
        raise BusError("gone")

    monkeypatch.setattr(type(site.bus), "publish", down)
    assert post("documents", json=FISH).status_code == 503


def test_score_answers_and_publishes_nothing(site, post, small_model):
    document, operator = parliament.documents()[0], site.bearer(role="operator")
    assert post("score", content=document.dump(), headers=operator).status_code == 503
    ModelStore(site.settings.models_location).publish(small_model)
    events = post("score", content=document.dump(), headers=operator).json()["notifications"]
    assert {event["subject"] for event in events} & set(parliament.interested(document.id))
    assert {event["data"]["document_id"] for event in events} == {document.id}
    assert keys(site) == keys(site, "notifications") == keys(site, "routings") == []


def test_each_path_needs_its_own_token(site, post):
    assert site.client.post("/v1/documents", json=FISH).status_code == 401
    assert post("score", json=FISH).status_code == 403
    assert post("interventions", json=FISH, headers=site.bearer("saltmarsh")).status_code == 403
    assert keys(site) == []


def test_a_body_that_is_declared_json_is_never_routed_as_something_else(site):
    headers = site.bearer(role="ingest") | {"Content-Type": "application/json"}
    answer = site.client.post("/v1/documents", content="<html><h1>Bad gateway</h1></html>", headers=headers)
    assert (answer.status_code, answer.json()["published"]) == (422, 0)


def test_an_empty_batch_is_no_fault(site):
    answer = site.client.post("/v1/documents", json={"documents": []}, headers=site.bearer(role="ingest"))
    assert (answer.status_code, answer.json()["published"]) == (200, 0)
