"""Every route, called with every role, before and after a secret changes. Those who may not know see no change."""

import re

import pytest

from streamfilter.delivery import subscriptions
from streamfilter.demo import parliament
from streamfilter.documents.originals import Originals
from streamfilter.events import Document, RosterEntry, Routing
from streamfilter.inbox import drafts, outcomes, reports
from streamfilter.inbox.archive import document_key
from streamfilter.model.store import ModelStore
from streamfilter.web.app import ROUTERS
from tests.desk import paper, shelve
from tests.offices import Site, event, items, until

ROUTES = sorted((method, route.path) for router in ROUTERS for route in router.routes for method in route.methods)
OWN, OTHER = list(parliament.MEMBERS)[:2]
PAPER = paper("d1", text=parliament.documents(1)[0].text)
FLEETING = r'since=[\d.]+|, \d\d:\d\d|"form_id" value="[^"]*"'
"""Times, and the random values of forms."""
QUERIES = [{}, {"q": "eelgrass"}, {"tag": "eelgrass"}, {"version": 2}, {"show": "unrouted"}]


@pytest.fixture
def site(embedded_settings, small_model):
    ModelStore(embedded_settings.models_location).publish(small_model)
    with Site(embedded_settings) as site:
        until(lambda: site.state.watcher.model)
        for mp_id in (OWN, OTHER):
            site.enrol(RosterEntry(id=mp_id, committees=["Harbours"]))
        shelve(site.database, site.settings, PAPER)
        site.store(event(OWN))
        drafts.add(site.database, Document(id="draft", text=PAPER.text))
        with site.database.writing() as connection:
            routing = Routing(document_id="d1", fingerprint="f", model_version="v", scores={}, notified=())
            outcomes.note_routings(connection, {document_key("d1"): routing})
        site.callers = {role: site.bearer(role=role) for role in ("desk", "ingest", "operator")}
        site.callers |= {"other": site.bearer(OTHER), "feed": site.bearer(OTHER, "feed"), "nobody": {}}
        site.own, site.feed = site.bearer(OWN), site.token(OTHER, "feed")
        yield site


def addresses(site, path, document_id):
    values = {"{document_id:path}": document_id, "{key}": document_key(document_id), "{token}": site.feed}
    for name, value in values.items():
        path = path.replace(name, value)
    return {re.sub(r"{\w+}", "1", path.replace("{mp_id:path}", mp_id)) for mp_id in (OWN, OTHER)}


def seen(site, callers, document_id="d1"):
    """All that these callers can read, without the times in it."""
    reports.refresh(site.database, site.settings)
    answers = {}
    for caller in callers:
        for url in sorted(
            url for method, path in ROUTES if method == "GET" for url in addresses(site, path, document_id)
        ):
            for query in QUERIES:
                answer = site.client.get(url, params=query, headers=site.callers[caller])
                assert answer.status_code < 500, (caller, url)
                answers[caller, url, *query] = answer.status_code, re.sub(FLEETING, "", answer.text)
                if answer.status_code in (401, 403) or not (url == "/" or re.search("documents|notifications", url)):
                    break
    return answers


def test_nobody_else_learns_an_offices_interests_rules_marks_or_reading(site):
    before = seen(site, site.callers)
    opened = {url for (caller, url, *_), (status, _) in before.items() if (caller, status) == ("desk", 200)}
    assert {"/desk", "/desk/roster", "/desk/drafts/1", "/desk/report.csv", "/v1/documents/d1"} < opened
    base, rules = f"/v1/members/{OWN}", {"interests": ["eelgrass"], "always_words": ["otters"], "mute_tags": ["golf"]}
    site.client.put(f"{base}/preferences", json=rules, headers=site.own).raise_for_status()
    site.client.get("/items/1", headers=site.own).raise_for_status()
    site.client.put(f"{base}/feedback", json={"document_id": "d1", "relevant": True}, headers=site.own)
    subscriptions.add(site.database, (OWN,), "email", "eelgrass@example.org")
    assert items(site.database, OWN)[0].relevant
    assert seen(site, site.callers) == before


def test_no_office_learns_of_anothers_alerts_or_of_what_is_for_named_others(site):
    outsiders = [caller for caller in site.callers if caller != "desk"]
    before = seen(site, outsiders), seen(site, ["other"], "d2")
    secret = {"tags": ["eelgrass"], "only_for": [OWN], "streamfilter_original": Originals(site.settings).put("a", b"a")}
    shelve(site.database, site.settings, PAPER.model_copy(update={"only_for": (OWN,), "streamfilter_replay": True}))
    shelve(site.database, site.settings, paper("d2", "Eelgrass", "Eelgrass", **secret))
    site.store(event(OWN, "d2", "Eelgrass"), event(OWN, "d3"))
    site.client.post("/v1/recipients", json={"document_id": "d1", "mp_ids": [OWN]}, headers=site.callers["desk"])
    assert (seen(site, outsiders), seen(site, ["other"], "d2")) == before
    assert site.client.get("/v1/documents/d2", headers=site.own).json()["text"] == "Eelgrass"
    site.client.delete("/v1/documents/d2", headers=site.callers["desk"]).raise_for_status()
    assert seen(site, ["other"], "d2") == before[1]


def test_the_desk_alone_may_change_documents_and_may_change_nothing_of_an_office(site):
    desks = "/desk", "/v1/documents/", "/v1/recipients", "/v1/dismissals", "/v1/reinstatements", "/v1/invitations"
    for method, path in ROUTES:
        if method != "GET" and not path.startswith(("/sign-", "/unsubscribe", "/confirm", "/language")):
            for caller, headers in site.callers.items():
                if caller == "desk" or path.startswith(desks):
                    url = min(addresses(site, path, "unknown"))
                    refused = site.client.request(method, url, headers=headers).status_code in (401, 403)
                    assert refused != (caller == "desk" and path.startswith(desks)), (caller, method, path)


def test_the_check_of_a_draft_cannot_be_used_to_try_out_an_offices_rules(site):
    site.enrol(RosterEntry(id=OWN, name="Member for Eelgrass Bay"))
    texts = [PAPER.text, "Otters and zzyzx", "Golf, says the Member for Eelgrass Bay", "Bitterns and zzyzx"]
    numbers = [drafts.add(site.database, Document(id="draft", text=text, tags=["golf"])) for text in texts]

    def checks():
        pages = (site.client.get(f"/desk/drafts/{number}", headers=site.callers["desk"]) for number in numbers)
        return [re.search(r"<h2>(It would reach .*)</h2>", page.text)[1] for page in pages]

    before = checks()
    assert before[0] != "It would reach nobody"
    site.enrol(RosterEntry(id=OTHER, interests=["bitterns"]))
    for mp_id in parliament.MEMBERS:
        rules = {"always_words": ["otters"], "mute_tags": [] if mp_id == OTHER else ["golf"]}
        site.client.put(f"/v1/members/{mp_id}/preferences", json=rules, headers=site.bearer(mp_id)).raise_for_status()
    assert checks() == before
