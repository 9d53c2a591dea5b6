"""What release 0.1.0 stored keeps opening. The files are frozen: a failure here needs a migration, not new files."""

from ipaddress import ip_network
from pathlib import Path

import feedparser
import pytest
import sqlalchemy as sa
from alembic import command as migrations
from alembic.config import Config
from pydantic import SecretStr
from standardwebhooks.webhooks import Webhook

from streamfilter.bus import open_bus
from streamfilter.delivery.service import deliver
from streamfilter.events import DeadLetter, Document, Feedback, Intervention, Notification, Routing
from streamfilter.inbox import database, inbox_lag
from streamfilter.inbox.database import Database
from streamfilter.ingest.service import serve as ingest
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from tests.filter.harness import command, filtering, read, settle
from tests.offices import Site, in_background, until

BASE = "/v1/members/saltmarsh"


@pytest.fixture
def settings(released, mail_server):
    mail = {"smtp_host": "127.0.0.1", "smtp_port": mail_server.port, "smtp_security": "none"}
    return released.settings.model_copy(update=mail | {"webhook_allowed_networks": [ip_network("127.0.0.1/32")]})


@pytest.fixture
def site(settings, released):
    with Site(settings) as site:
        site.client.headers["Authorization"] = f"Bearer {released.tokens['member']}"
        yield site


def listed(site, **query):
    answer = site.client.get(f"{BASE}/notifications", params={"order": "changes"} | query).raise_for_status()
    return [one["id"] for one in answer.json()["items"]]


def waiting(site):
    return [one["waiting"] for one in site.client.get(f"{BASE}/subscriptions").json()]


def check_compacted_topics(bus):
    directory = Directory.read(bus)
    assert (directory.ids_of("saltmarsh"), directory.erased) == (("saltmarsh", "saltmarsh-2019"), {"old-sarum"})
    chosen = directory.preferences_of("saltmarsh")
    assert (chosen.volume, chosen.mute_words, chosen.always_words) == (1, ("golf",), ("lighthouse",))
    assert [mark.relevant for mark in read(bus, bus.topics.feedback, Feedback)] == [True, False]
    assert [speech.sitting for speech in read(bus, bus.topics.interventions, Intervention)] == ["day-1"] * 6


def test_the_bus_holds_every_record(released):
    with open_bus(released.settings) as bus:
        assert {name: len(read(bus, getattr(bus.topics, name))) for name in released.topics} == released.topics
        check_compacted_topics(bus)
        own = [one.id for one in read(bus, bus.topics.notifications, Notification) if one.subject == "saltmarsh"]
        assert own == [item["id"] for item in released.inbox]
        assert sum(len(routing.notified) for routing in read(bus, bus.topics.routings, Routing)) == 10
        assert [letter.key for letter in read(bus, bus.topics.dead_letters, DeadLetter)] == ["broken"]
        assert inbox_lag(released.settings, bus) == 0


def test_the_backup_restores(released, bus, bus_settings):
    assert "Restored 11 records" in command(bus_settings, "restore", released.folder / "backup.gz").stdout
    check_compacted_topics(bus)


def test_the_inbox_keeps_its_items_marks_search_and_cursors(site, released):
    ids = [item["id"] for item in released.inbox]
    assert listed(site) == ids
    assert [listed(site, show=show) for show in ("relevant", "not-relevant", "unread")] == [ids[:1], ids[1:2], ids[2:]]
    assert listed(site, q="flood defen") == [ids[1], ids[3]]
    assert listed(site, cursor=released.changes_cursor) == ids[2:]
    assert site.client.get(f"{BASE}/email").json()["time_zone"] == "Europe/Madrid"


def test_tokens_sessions_and_links_still_work(site, released):
    client, bearer = site.new_client(), lambda role: {"Authorization": f"Bearer {released.tokens[role]}"}
    assert "cod quota" in client.get("/", headers={"Cookie": f"streamfilter={released.session}"}).text
    assert len(feedparser.parse(client.get(f"/feed/{released.feed}").content).entries) == 4
    assert "at-once@example.org" in client.get(f"/unsubscribe/{released.unsubscribe}").text
    assert len(client.get("/v1/tokens", headers=bearer("operator")).json()) == 5
    assert client.post("/v1/documents", json={"id": "new", "title": "New"}, headers=bearer("ingest")).status_code == 200


def test_what_was_unsent_is_sent_and_nobody_is_alerted_again(
    site, settings, released, small_model, mail_server, endpoint
):
    last, bus = released.inbox[-1], site.bus
    ModelStore(settings.models_location).publish(small_model)
    assert waiting(site) == [1, 4, 1]
    with in_background(deliver, settings) as service, filtering(settings) as router:
        until(lambda: waiting(site) == [0, 0, 0])
        settle(bus, router)
        assert len(read(bus, bus.topics.notifications)) == released.topics["notifications"]

        assert command(released.settings, "publish", "documents", released.folder / "documents").exit_code == 0
        settle(bus, router)
        until(lambda: inbox_lag(settings, bus) == 0)
        until(lambda: service.registry.get_sample_value("streamfilter_inbox_skipped_total", {"reason": "repeat"}))

    assert listed(site) == [item["id"] for item in released.inbox]
    assert len(listed(site, show="unread")) == 2
    alert, digest = sorted(mail_server.mail, key=lambda message: message.recipients)
    assert (alert.recipients, alert["Subject"]) == (["at-once@example.org"], last["title"])
    assert "4 documents for Member for Saltmarsh" in digest["Subject"]
    [(headers, body)] = endpoint.requests
    assert Webhook(released.webhook_secret).verify(body, headers)["id"] == last["id"]


def test_ingest_publishes_only_what_it_had_not(released):
    folders = {f"watch_{kind}": released.folder / kind for kind in ("documents", "interventions")}
    settings = released.settings.model_copy(update=folders | {"watch_settle": 0.1})
    (released.folder / "documents/third.jsonl").write_bytes(Document(id="new", title="New").dump())
    with open_bus(settings) as bus, in_background(ingest, settings):
        until(lambda: len(read(bus, bus.topics.documents)) > released.topics["documents"])
        assert [message.key for message in read(bus, bus.topics.documents)[released.topics["documents"] :]] == ["new"]


def test_an_earlier_revision_of_a_stored_sitting_is_still_known_as_earlier(released):
    day = released.folder / "interventions/day-1.jsonl"
    assert "6 were there already" in command(released.settings, "publish", "interventions", day).stdout
    day.write_text(day.read_text().replace('"revision":"2"', '"revision":"1"'))
    assert "superseded by revision 2" in command(released.settings, "publish", "interventions", day).stderr


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_the_archive_is_filled_for_the_desk_and_for_those_who_were_sent_each_document(released, engine, request):
    settings = released.settings
    if engine == "postgresql":
        settings = copied_to_postgres(settings, request.getfixturevalue("postgres"))
    with Site(settings) as site, in_background(deliver, settings):
        site.client.headers["Authorization"] = f"Bearer {released.tokens['member']}"
        desk, ids = site.bearer(role="desk"), [item["id"] for item in released.inbox]

        def documents(**more):
            return site.client.get("/v1/documents", **more).json()["items"]

        until(lambda: (found := documents(headers=desk)) and all(one["reached"] is not None for one in found))
        own = {one["data"]["document_id"] for one in site.client.get(f"{BASE}/notifications").json()["items"]}
        every = {one["id"] for one in documents(headers=desk)}
        assert every == {one.document_id for one in read(site.bus, site.bus.topics.routings, Routing)} > own
        assert {one["id"] for one in documents()} == own
        assert {name for name in every if site.client.get(f"/v1/documents/{name}").is_success} == own
        assert [listed(site, show=show) for show in ("all", "relevant", "unread")] == [ids, ids[:1], ids[2:]]
        assert listed(site, q="flood defen") == [ids[1], ids[3]]


def copied_to_postgres(settings, server):
    """Settings for a PostgreSQL database of format 1, with every row of the released one."""
    url, source = server.create_database(), sa.create_engine(f"sqlite:///{settings.data_dir / 'inbox.db'}")
    settings = settings.model_copy(update={"database_url": SecretStr(url)})
    with Database(settings) as target, target.engine.begin() as new, source.connect() as old:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", str(Path(database.__file__).with_name("migrations")))
        migrations.upgrade(config, "1")
        tables = sa.MetaData()
        tables.reflect(new, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            new.execute(table.delete())
            if rows := old.execute(table.select()).mappings().all():
                new.execute(table.insert(), rows)
    source.dispose()
    return settings
