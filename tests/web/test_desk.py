"""The archive and the desk, with the filter and `deliver` at work. The tests share one system, and no document."""

import json
import re

import pytest
from typer.testing import CliRunner

from streamfilter.bus import Outgoing
from streamfilter.cli.main import app
from streamfilter.demo import parliament
from streamfilter.documents.withdrawals import read_withdrawals
from streamfilter.events import Preferences, RosterEntry
from streamfilter.filter.replay import replay_documents
from streamfilter.inbox import audit
from streamfilter.inbox.archive import document_key
from streamfilter.members import member_message
from streamfilter.settings import Settings
from tests.desk import System, paper
from tests.offices import hidden, items, until

JUNK = "Zzyzx qwfp arstd"
PAPERS = iter(parliament.documents(36))


@pytest.fixture(scope="module")
def system(tmp_path_factory, small_model):
    with System(Settings(data_dir=tmp_path_factory.mktemp("desk"), kafka=None), small_model) as running:
        running.enrol(RosterEntry(id="north", party="Coastal", committees=["Harbours"]))
        running.enrol(RosterEntry(id="south", party="Inland", committees=["harbours", "Roads"]))
        running.enrol(RosterEntry(id="gone", party="Coastal", committees=["Harbours"], end="2020-01-01"))
        yield running


def routed_paper(system):
    """A published paper, and a member who was sent it."""
    while True:
        system.publish(document := next(PAPERS))
        if sent := system.sent(document.id):
            return document, sent[0].mp_id


def own_item(system, mp_id, document_id):
    return next((item for item in items(system.database, mp_id) if item.data.document_id == document_id), None)


def send(system, document_id, **to):
    answer = system.client.post("/v1/recipients", json={"document_id": document_id, **to}, headers=system.desk)
    system.settle()
    return answer


def command(system, *arguments):
    return CliRunner().invoke(app, [*arguments, "--data-dir", str(system.settings.data_dir)], catch_exceptions=False)


def test_an_alert_opens_the_text_with_its_passage_and_an_amendment_shows_what_changed(system):
    document, mp_id = routed_paper(system)
    office, item = system.bearer(mp_id), own_item(system, mp_id, document.id)
    page = system.client.get(f"/items/{item.id}", headers=office).text
    assert re.sub("<.*?>", "", re.search('id="passage">(.*?)</span>', page)[1]) == item.data.passage.strip("…")
    system.publish(document.model_copy(update={"text": f"{document.text} A <new> clause."}))
    page = system.client.get(f"/documents/{document_key(document.id)}", headers=office, follow_redirects=True).text
    assert "<ins>A &lt;new&gt; clause.</ins>" in page
    first = system.client.get(f"/v1/documents/{document.id}?version=1", headers=office).json()
    assert (first["text"], first["versions"], "reached" in first) == (document.text, 2, False)
    assert system.client.get(f"/v1/documents/{document.id}", headers=system.desk).json()["reached"] >= 1


def test_an_uploaded_page_is_kept_off_the_bus_and_only_ever_downloaded(system):
    content = b"<html><title>Quay works</title><script>alert(1)</script><p>The quay is to be mended soon.</p></html>"
    files = [("file", ("quay \u00e9.html", content)), ("file", ("broken.jsonl", b'{"id": "empty"}'))]
    [name] = system.client.post("/v1/documents", files=files, headers=system.bearer(role="ingest")).json()["ids"]
    system.bus.publish([Outgoing(system.bus.topics.documents, "garbled", b"{")])
    system.settle()
    office = system.bearer("north")
    record = system.client.get(f"/v1/documents/{name}", headers=office).json()
    assert (record["source"], record["original"]["name"]) == ("api", "quay \u00e9.html")
    original = system.client.get(f"{record['page']}/original", headers=office)
    assert (original.content, original.headers["content-type"]) == (content, "application/octet-stream")
    assert original.headers["content-disposition"].startswith("attachment")
    with system.bus.reader(system.bus.topics.documents) as reader:
        assert not any(b"alert(1)" in message.value for message in reader.drain())
    today = system.client.get("/desk", headers=system.desk).text
    assert all(part in today for part in ("Quay works", "broken.jsonl", "it needs a title or a text", "garbled"))


def test_what_reached_nobody_is_sent_by_hand_once_or_dismissed(system):
    system.publish(paper("lost/1", JUNK, JUNK), paper("lost/2", JUNK, JUNK))
    assert {"lost/1", "lost/2"} <= set(system.listed(show="unrouted"))
    for _ in range(2):
        answer = send(system, "lost/1", mp_ids=["north"], committees=["HARBOURS"], note="For <Tuesday>")
        assert answer.json() == {"recipients": 2}
    sent = [(data.mp_id, data.cause, data.note) for data in system.sent("lost/1")]
    assert sent == [("north", "desk", "For <Tuesday>"), ("south", "desk", "For <Tuesday>")]
    assert "For &lt;Tuesday&gt;" in system.client.get("/", headers=system.bearer("south")).text
    system.client.post("/v1/dismissals", json={"document_id": "lost/2"}, headers=system.desk).raise_for_status()
    system.publish(paper("lost/2", JUNK, JUNK, streamfilter_replay=True))
    assert {"lost/1", "lost/2"}.isdisjoint(system.listed(show="unrouted"))
    system.publish(paper("lost/2", JUNK, f"{JUNK} zzq"))
    assert "lost/2" in system.listed(show="unrouted")
    assert send(system, "lost/2", parties=["Coastal"]).json() == {"recipients": 1}


def test_dismissing_all_spares_what_arrived_after_the_page_was_drawn(system):
    system.publish(paper("seen/1", JUNK, JUNK), paper("seen/2", JUNK, JUNK))
    form = hidden(system.client.get("/desk/queue", headers=system.desk).text, "/desk/queue")
    system.publish(paper("unseen", JUNK, JUNK))
    system.client.post("/desk/queue", data=form, headers=system.desk)
    assert system.listed(show="unrouted") == ["unseen"]


def test_a_search_opens_a_long_text_at_the_part_that_matches(system):
    system.publish(paper("long", JUNK, f"{JUNK}\n" * 5000 + "Eelgrass"))
    pages = (system.client.get(f"/documents/{document_key('long')}?q={q}", headers=system.desk) for q in ("", "eelgr"))
    assert ["<mark>Eelgrass</mark>" in page.text for page in pages] == [False, True]


def test_a_sending_that_cannot_be_done_sends_nothing(system):
    system.publish(paper("private", JUNK, JUNK, only_for=["north"]), paper("public", JUNK, JUNK))
    for to in ({}, {"mp_ids": ["north", "nroth"]}, {"mp_ids": ["gone"]}, {"committees": ["Ports"]}, {"members": ["a"]}):
        assert send(system, "public", **to).status_code == 422, to
    assert send(system, "private", mp_ids=["south"]).status_code == 422
    assert send(system, "unknown", mp_ids=["south"]).status_code == 404
    assert system.sent("public") == system.sent("private") == []


def test_sending_to_one_who_has_it_repeats_nothing_and_tells_the_desk_nothing(system):
    document, mp_id = routed_paper(system)
    before = system.sent(document.id), own_item(system, mp_id, document.id)
    assert send(system, document.id, mp_ids=[mp_id], note="See page 2").json() == {"recipients": 1}
    assert (system.sent(document.id), own_item(system, mp_id, document.id)) == before
    assert system.client.get(f"/v1/documents/{document.id}", headers=system.desk).json()["sent_by_hand"] == 1
    assert "See page 2" in system.client.get(f"/items/{before[1].id}", headers=system.bearer(mp_id)).text


def test_a_tied_tag_reaches_the_committee_whatever_it_mutes(system):
    muting = Preferences(mp_id="south", mute_tags=["paper:harbours"], volume=-3)
    system.bus.publish([member_message(system.bus.topics.members, muting)])
    system.client.post(
        "/desk/committees", data={"committee": "Harbours", "tags": "Paper:Harbours"}, headers=system.desk
    )
    tagged = {"tags": ["paper:harbours"]}
    system.publish(paper("tied", JUNK, JUNK, **tagged), paper("tied-named", JUNK, JUNK, only_for=["south"], **tagged))
    assert [(one.mp_id, one.cause) for one in system.sent("tied")] == [("north", "committee"), ("south", "committee")]
    assert [one.mp_id for one in system.sent("tied-named")] == ["south"]
    assert "Your committee" in system.client.get("/", headers=system.bearer("north")).text


def test_a_withdrawn_document_leaves_everything_and_stays_away_until_it_is_reinstated(system):
    document, mp_id = routed_paper(system)
    office, number, key = system.bearer(mp_id), own_item(system, mp_id, document.id).id, document_key(document.id)
    get, path = system.client.get, f"/v1/documents/{document.id}"
    lists = (
        "/",
        "/documents",
        "/v1/documents",
        f"/v1/members/{mp_id}/notifications",
        f"/feed/{system.token(mp_id, 'feed')}",
    )

    def shown():
        return [document.title in get(one, headers=office).text for one in lists]

    assert all(shown())
    assert system.client.delete(path, params={"reason": "Sent in error"}, headers=system.desk).status_code == 204
    before = system.sent(document.id)
    replay_documents(system.bus, 0, [mp_id])
    system.publish(document, document.model_copy(update={"text": f"{document.text} Corrected."}))
    assert (system.sent(document.id), any(shown())) == (before, False)
    for one in (path, f"/items/{number}", f"/documents/{key}", f"/documents/{key}/original"):
        assert get(one, headers=office).status_code == 410
    assert "Sent in error" in get(f"/items/{number}", headers=office).text
    assert "Sent in error" not in get(f"/documents/{key}", headers=system.bearer("north")).text
    assert "/withdrawn" in get("/", headers=office).text
    [told] = get(f"/v1/members/{mp_id}/withdrawals", headers=office).json()["items"]
    assert (told["document_id"], told["reason"]) == (document.id, read_withdrawals(system.bus)[document.id].reason)
    with system.bus.reader(system.bus.topics.authored) as reader:
        assert [(message.key, message.value) for message in reader.drain()] == [(document.id, None)]
    assert send(system, document.id, mp_ids=["north"]).status_code == 409
    explained = json.loads(
        command(system, "explain", "--mp", mp_id, "--document", document.id, "--format=jsonl").stdout
    )
    assert (explained["when_published"]["notified"], "withdrawn_at" in explained) == (True, True)

    system.client.post("/v1/reinstatements", json={"document_id": document.id}, headers=system.desk)
    system.settle()
    assert all(shown())
    assert own_item(system, mp_id, document.id).updated


def test_the_command_withdraws_all_or_nothing_and_operators_are_in_the_audit_log(system):
    from streamfilter.errors import RecordError

    system.publish(paper("by-command", JUNK, JUNK))
    with pytest.raises(RecordError, match="by-comand"):
        command(system, "withdraw", "by-command", "by-comand")
    assert system.client.delete("/v1/documents/by-comand", headers=system.desk).status_code == 404
    assert "by-command" in system.listed()
    assert command(system, "withdraw", "by-command").stdout == "Withdrew 1 document.\n"
    assert "by-command" not in system.listed()
    operator = system.bearer(role="operator")
    system.client.post("/v1/tokens", json={"role": "desk"}, headers=operator)
    system.client.delete("/v1/tokens/00", headers=operator)
    logged = [(entry.action, entry.subject) for entry in audit.entries(system.database, role="operator")]
    assert logged == [("API", "POST /v1/tokens"), ("withdraw", "by-command")]
    command(system, "withdraw", "by-command", "--undo")
    until(lambda: "by-command" in system.listed())
