import json
from ipaddress import ip_network

import feedparser
import pytest
from openapi_spec_validator import validate
from pydantic import SecretStr

from streamfilter.bus import Outgoing
from streamfilter.delivery.schedule import RateLimit
from streamfilter.delivery.service import deliver
from streamfilter.demo import parliament
from streamfilter.events import Feedback, RosterEntry
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.offices import Site, event, in_background, items, until
from tests.postgres import Postgres

BASE = "/v1/members/north"


def test_notifications_come_as_published_in_pages(office_settings):
    mp_id = "uk.org.example/person/Éa 26120"
    sent = [event(mp_id, f"https://example.org/{number}") for number in range(5)]
    with Site(office_settings) as site:
        site.store(*sent)
        url, headers = f"/v1/members/{mp_id}/notifications", site.bearer(mp_id)
        first = site.client.get(url, params={"limit": 3}, headers=headers).json()
        second = site.client.get(url, params={"limit": 3, "cursor": first["next"]}, headers=headers).json()
        assert first["items"] + second["items"] == [json.loads(one.dump()) for one in reversed(sent)]
        assert second["next"] is None
        for wrong in ({"cursor": "nonsense"}, {"cursor": "é"}, {"limit": 0}, {"order": "best"}):
            assert next(iter(wrong)) in site.client.get(url, params=wrong, headers=headers).json()["detail"]


def test_an_alias_shares_the_inbox_until_the_roster_takes_it_back(site):
    site.store(event("old", "1"), event("north", "2"))
    headers = site.bearer("old")

    def found(query=""):
        answer = site.client.get("/v1/members/old/notifications", params={"q": query}, headers=headers).json()
        return [one["data"]["document_id"] for one in answer["items"]]

    site.enrol(RosterEntry(id="north", aliases=["old"]))
    assert found() == found("harbour") == ["2", "1"]
    site.enrol(RosterEntry(id="north"))
    assert found() == ["1"]


def test_preferences_travel_on_the_members_topic(bus_settings):
    with Site(bus_settings) as site:
        headers, wanted = site.bearer("north"), {"volume": 2, "mute_words": ["golf"], "mp_id": "south"}
        site.client.put(f"{BASE}/preferences", json=wanted, headers=headers).raise_for_status()
        assert site.client.get(f"{BASE}/preferences", headers=headers).json()["volume"] == 2
        saved = Directory.read(site.bus).preferences
        assert {mp_id: one.mute_words for mp_id, one in saved.items()} == {"north": ("golf",)}
        for wrong, named in [
            ({"volume": 9}, "volume"),
            ({"interests": ["x" * 900] * 100}, "64 KB"),
            ({"volum": 1}, "volum"),
        ]:
            response = site.client.put(f"{BASE}/preferences", json=wrong, headers=headers)
            assert (response.status_code, named in response.json()["detail"]) == (422, True)


def test_preferences_cannot_be_changed_without_end(site, monkeypatch):
    monkeypatch.setattr(site.state.saves, "_rate", RateLimit(1, 60))
    answers = [site.client.put(f"/v1/members/{m}/preferences", json={}, headers=site.bearer(m)) for m in "aab"]
    assert [answer.status_code for answer in answers] == [200, 429, 200]


def test_routings_give_feedback_its_text_and_the_dial_its_preview(site, small_model):
    ModelStore(site.settings.models_location).publish(small_model)
    routed = Router(small_model).route(parliament.documents(24))
    mp_id = min(routed[0].notifications)
    base, headers, paper, topics = f"/v1/members/{mp_id}", site.bearer(mp_id), routed[0].document, site.bus.topics
    assert site.client.get(f"{base}/volume-preview", headers=headers).json() == {}
    site.bus.publish([Outgoing(topics.routings, one.document.id, one.routing) for one in routed])
    site.bus.publish([Outgoing(topics.notifications, *pair) for one in routed for pair in one.notifications.items()])
    with in_background(deliver, site.settings):
        count = len(until(lambda: items(site.database, mp_id)))
    until(lambda: site.client.get(f"{base}/volume-preview", headers=headers).json().get("0") == count)

    for document_id, relevant, status in [(paper.id, False, 204), (paper.id, None, 204), ("never sent", True, 404)]:
        verdict = {"document_id": document_id, "relevant": relevant}
        assert site.client.put(f"{base}/feedback", json=verdict, headers=headers).status_code == status
    with site.bus.reader(topics.feedback) as reader:
        given, withdrawn = reader.drain()
    expected = {"mp_id": mp_id, "document_id": paper.id, "title": paper.title, "text": paper.text, "tags": paper.tags}
    assert Feedback.parse(given.value) == Feedback(relevant=False, **expected)
    assert (withdrawn.key, withdrawn.value) == (given.key, None)

    why = site.client.post(f"{base}/explain", json={"id": "x", "text": paper.text}, headers=headers).json()
    assert (why["notified"], why["verdict"]) == (True, "model")


def test_subscriptions_are_checked_and_a_secret_is_shown_once(embedded_settings, endpoint):
    with Site(embedded_settings) as site:
        headers = site.bearer("north")
        for channel, target, reason in [
            ("webhook", endpoint.url, "private or local"),
            ("email", "a@b.org", "smtp_host"),
        ]:
            response = site.client.post(
                f"{BASE}/subscriptions", json={"channel": channel, "target": target}, headers=headers
            )
            assert reason in response.json()["detail"]
    with Site(embedded_settings.model_copy(update={"webhook_allowed_networks": [ip_network("127.0.0.1/32")]})) as site:
        wanted = [{"channel": "webhook", "target": f"{endpoint.url}/{number}"} for number in (0, 0, 1, 2, 3, 4, 5)]
        answers = [site.client.post(f"{BASE}/subscriptions", json=one, headers=headers) for one in wanted]
        assert [answer.status_code for answer in answers] == [201, 422, 201, 201, 201, 201, 422]
        assert answers[0].json()["secret"].startswith("whsec_")
        site.client.delete(f"{BASE}/subscriptions/{answers[0].json()['id']}", headers=headers)
        assert [one["secret"] for one in site.client.get(f"{BASE}/subscriptions", headers=headers).json()] == [None] * 4


def test_the_feed_is_valid_private_and_updates_an_amended_entry(site):
    headers = site.bearer("north")
    site.store(
        event(title="<b>Bold</b> \x0b& ]]>", passage="<script>x</script>\x01", url="javascript:x"), event("south")
    )
    url = site.client.post(f"{BASE}/feed", headers=headers).json()["url"]
    response = site.client.get(url)
    feed = feedparser.parse(response.content, sanitize_html=False)
    [entry] = feed.entries
    assert (feed.bozo, feed.version, entry.title) == (False, "atom10", "<b>Bold</b> & ]]>")
    assert entry.link == f"{site.url}/items/1"
    assert "<script" not in entry.content[0].value
    assert site.client.get(url, headers={"If-None-Match": response.headers["etag"]}).status_code == 304

    site.store(event(title="Amended"))
    assert [(e.id, e.title) for e in feedparser.parse(site.client.get(url).content).entries] == [(entry.id, "Amended")]
    site.client.post(f"{BASE}/feed", headers=headers)
    assert site.client.get(url).status_code == 401


def test_an_operator_issues_lists_and_revokes_tokens(site):
    operator = site.bearer(role="operator")
    issued = site.client.post("/v1/tokens", json={"mp_id": "north", "label": "Desk"}, headers=operator).json()
    assert site.new_client().get(issued["link"], follow_redirects=True).status_code == 200
    listing = site.client.get("/v1/tokens", headers=operator)
    assert issued["token"] not in listing.text
    assert site.client.delete(f"/v1/tokens/{listing.json()[1]['id']}", headers=operator).status_code == 204
    assert site.client.get(issued["link"]).status_code == 401
    assert site.client.get("/v1/deliveries/failing", headers=operator).json() == []


def test_the_openapi_document_is_valid(site):
    document = site.client.get("/openapi.json").json()
    validate(document)
    assert document["paths"]["/v1/members/{mp_id}/notifications"]["get"]["security"]


@pytest.mark.parametrize("path", [f"{BASE}/explain", "/sign-in"])
def test_a_huge_body_is_refused(site, path):
    assert site.client.post(path, data={"token": "x" * 5_000_000}).status_code == 413


def test_a_database_outage_is_a_503_that_ends_by_itself(embedded_settings, postgres):
    with Postgres() as server:
        url = SecretStr(server.create_database())
        with Site(embedded_settings.model_copy(update={"database_url": url})) as site:
            headers = site.bearer("north")
            server.stop()
            answers = [site.client.get(path, headers=headers) for path in ("/", f"{BASE}/notifications")]
            assert [(a.status_code, a.headers["retry-after"]) for a in answers] == [(503, "5")] * 2
            assert all(str(server.folder) not in answer.text for answer in answers)
            server.start()
            assert site.client.get("/", headers=headers).status_code == 200


def test_search_through_the_api_and_the_page_agrees_on_both_engines(office_settings):
    titles = "Educación pública", "Farmers' co-ops & EU:funds", "Haÿ-les-Roses " + "w" * 3000, "教育改革"
    queries = {"EDUCACION publi": "0", "farmers' eu": "1", "co-ops & !eu:*": "1", "hay roses": "2"}
    queries |= {"教育": "3", "\\": "", "' | '": "", "south": ""}
    with Site(office_settings) as site:
        site.store(*(event("north", str(n), title) for n, title in enumerate(titles)), event("south", "4", "South EU"))
        (browser, _), headers = site.signed_in("north"), site.bearer("north")
        for query, expected in queries.items():
            found = site.client.get(f"{BASE}/notifications", params={"q": query}, headers=headers).json()["items"]
            assert "".join(one["data"]["document_id"] for one in found) == expected, query
            assert browser.get("/", params={"q": query}).text.count("<article") == len(expected), query


def test_a_refused_message_is_shown_and_can_be_discarded_or_tried_again(embedded_settings, mail_server):
    mail = {"smtp_host": "127.0.0.1", "smtp_port": mail_server.port, "smtp_security": "none"}
    with Site(embedded_settings.model_copy(update=mail)) as site, in_background(deliver, site.settings):
        (browser, form), headers = site.signed_in("north"), site.bearer("north")
        wanted = {"channel": "email", "target": "a@example.org", "schedule": "immediate"}
        site.client.post(f"{BASE}/subscriptions", json=wanted, headers=headers)
        mail_server.confirm(site)

        def state():
            [one] = site.client.get(f"{BASE}/subscriptions", headers=headers).json()
            return one["refused"], one["last_error"]

        mail_server.replies["Spam"] = "554 5.7.1 mx3.inside thinks this is spam"
        site.store(event(title="Spam"))
        until(lambda: state() == (1, "the mail server answered 554 5.7.1"))
        assert "1 refused: the mail server answered 554 5.7.1<" in browser.get("/delivery").text
        browser.post("/delivery/subscriptions/1", data=form | {"operation": "discard"})
        assert state() == (0, None)

        site.store(event(document_id="d2", title="Spam again"))
        until(lambda: state()[0])
        mail_server.replies.clear()
        assert site.client.post("/v1/deliveries/retry", headers=site.bearer(role="operator")).json() == {"resumed": 1}
        until(lambda: state() == (0, None))
    assert [message["Subject"] for message in mail_server.mail] == ["Spam again"]
