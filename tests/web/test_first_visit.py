import datetime as dt
import re
import time

import pytest

from streamfilter.delivery import subscriptions
from streamfilter.demo import parliament
from streamfilter.events import RosterEntry
from streamfilter.events.inputs import ReplayedDocument
from streamfilter.inbox import tables
from streamfilter.inbox.archive import document_key
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.desk import paper, shelve
from tests.offices import hidden, items, until


def with_model(site, model):
    ModelStore(site.settings.models_location).publish(model)
    until(lambda: site.state.watcher.model)


def words(page, action):
    return re.findall(f'name="{action}" value="(.*?)"', page)


def test_a_new_office_sees_what_was_learnt_strikes_a_word_out_and_asks_for_a_digest(mailing, small_model):
    with_model(mailing, small_model)
    mailing.enrol(RosterEntry(id="saltmarsh", emails=["office@saltmarsh.example"]))
    client, form = mailing.enter("office@saltmarsh.example")
    first, *others = [word for word, _ in small_model.profile("saltmarsh", 11)]
    assert words(client.get("/").text, "strike") == [first, *others[:9]]
    page = client.post("/learnt", data=form | {"strike": first, "back": "/"}, follow_redirects=True).text
    assert (words(page, "restore"), words(page, "strike")) == ([first], others)
    client.post("/preferences", data=hidden(client.get("/preferences").text, "/preferences") | {"volume": "1"})
    mailing.client.put("/v1/members/saltmarsh/preferences", json={"volume": 2}, headers=mailing.bearer("saltmarsh"))
    assert Directory.read(mailing.bus).preferences_of("saltmarsh").struck_words == (first,)

    assert [client.post("/welcome", data=form | {"digest": "true"}).status_code for _ in range(2)] == [303, 303]
    [(address, *_)] = subscriptions.of(mailing.database, ("saltmarsh",))
    assert (address.target, address.schedule, address.stopped) == ("office@saltmarsh.example", "daily", None)
    assert words(client.get("/").text, "strike") == []
    assert words(client.post("/learnt", data=form | {"restore": first}, follow_redirects=True).text, "restore") == []


def earlier(client):
    return re.findall(r'href="/documents/(\w+)"', client.get("/").text)


def test_an_empty_inbox_shows_the_best_recent_documents_that_the_office_may_see(site, small_model):
    with_model(site, small_model)
    documents, router = parliament.documents(120, seed=2), Router(small_model)
    sent = {n.data.document_id: n.data for n in router.score(documents) if n.subject == "saltmarsh"}
    odds = {key: data.score / (1 - data.score) * (1 - data.threshold) / data.threshold for key, data in sent.items()}
    old, private, own, *ranked = sorted(odds, key=odds.get, reverse=True)
    changes = {private: {"only_for": ("south",)}, own: {"authors": ("saltmarsh",)}}
    stored = [ReplayedDocument(**one.model_dump() | changes.get(one.id, {})) for one in documents]
    site.database.ping()  # what is older than the database is closed to offices
    shelve(site.database, site.settings, *stored)
    with site.database.writing() as connection:
        long_ago = {"published": time.time() - 50 * 86_400}
        connection.execute(tables.archive.update().filter_by(document_key=document_key(old)).values(long_ago))
    client, _ = site.signed_in("saltmarsh")
    by_key = {document_key(one.id): one.id for one in documents}
    shown = [by_key[key] for key in earlier(client)]
    assert [odds[one] for one in shown] == pytest.approx([odds[one] for one in ranked[:10]])
    assert (len(shown), {old, private, own} & set(shown), items(site.database, "saltmarsh")) == (10, set(), [])
    assert client.get(f"/documents/{document_key(shown[0])}").status_code == 200


def test_a_member_without_speeches_gets_documents_as_soon_as_they_name_an_interest(site):
    client, _ = site.signed_in("north")
    shelve(site.database, site.settings, paper(title="A tidal lagoon", text="The tidal lagoon."), paper("d2"))
    assert earlier(client) == []
    form = hidden(client.get("/").text, "/preferences") | {"interests": "tidal lagoon"}
    assert client.post("/preferences", data=form).headers["location"] == "/"
    assert earlier(client) == [document_key("d1")]


def test_of_a_backfill_only_what_is_dated_lately_is_shown_as_recent(site):
    client, _ = site.signed_in("north")
    dates = {"old": dt.date(1998, 4, 1), "undated": None, "recent": dt.date.today() - dt.timedelta(7)}
    papers = [paper(name, "A tidal lagoon", "The tidal lagoon.", date=dates[name], backfill=True) for name in dates]
    shelve(site.database, site.settings, *papers)
    client.post("/preferences", data=hidden(client.get("/").text, "/preferences") | {"interests": "tidal lagoon"})
    assert earlier(client) == [document_key("recent")]
