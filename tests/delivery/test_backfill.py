"""A backfill through a filter and `deliver`, on a real bus."""

import datetime as dt
import json
import time
from contextlib import ExitStack
from ipaddress import ip_network

import pytest

from streamfilter.bus import Outgoing, open_bus
from streamfilter.delivery import backfill as feeding
from streamfilter.delivery import subscriptions
from streamfilter.delivery.service import deliver
from streamfilter.demo import parliament
from streamfilter.documents.backfill import as_backfill, waiting
from streamfilter.events import DeadLetter, Document, Notification, Routing
from streamfilter.filter.replay import replay_documents
from streamfilter.filter.service import serve as run_filter
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox.database import Database
from streamfilter.ingest.publisher import Publisher
from streamfilter.ingest.service import serve as ingest
from streamfilter.ops.findings import InboxState, findings
from streamfilter.ops.overview import Observer
from tests.desk import found
from tests.filter.harness import command, publish, read
from tests.offices import Site, in_background, items, until

embedded_only = pytest.mark.parametrize("bus_settings", ["embedded"], indirect=True)
[PAPER] = parliament.documents(1)
MEMBER = min(parliament.interested(PAPER.id))


def copies(*ids, **more):
    return [PAPER.model_copy(update={"id": str(name), "date": None} | more) for name in ids]


def load(bus, documents):
    Publisher(bus).documents(as_backfill(documents))


def taken(service, outcome):
    return service.registry.get_sample_value("streamfilter_backfill_documents_total", {"outcome": outcome})


@pytest.fixture(autouse=True)
def _prompt(monkeypatch):
    monkeypatch.setattr(feeding, "LOOK_SECONDS", 0.1)


def test_a_backfill_reaches_inboxes_and_the_archive_once_and_is_pushed_nowhere(bus_settings, model_store, endpoint):
    allowed = {"webhook_allowed_networks": (ip_network("127.0.0.1/32"),), "member_topic": "office.{mp_id}"}
    settings = bus_settings.model_copy(update=allowed)
    with ExitStack() as stack:
        bus, database = stack.enter_context(open_bus(settings)), stack.enter_context(Database(settings))
        subscriptions.add(database, (MEMBER,), "webhook", endpoint.url)
        load(bus, copies(*range(40)))
        # Another producer needs only the topic, and cannot make its document live by saying so.
        values = [b"{not json", *(one.dump() for one in copies("plain") + copies("denied", backfill=False))]
        bus.publish(Outgoing(bus.topics.backfill, None, value) for value in values)
        stack.enter_context(in_background(run_filter, settings))
        service = stack.enter_context(in_background(deliver, settings))
        until(lambda: len(items(database, MEMBER)) == len(found(database)) == 42)
        publish(bus, copies("live"))
        until(lambda: endpoint.requests and len(found(database)) == 43)

        assert [json.loads(body)["data"]["document_id"] for _, body in endpoint.requests] == ["live"]
        assert inbox.unread(database, (MEMBER,)) == 1
        own = read(bus, bus.topics.notifications_for(MEMBER), Notification)
        assert [one.data.document_id for one in own] == ["live"]
        routings = read(bus, bus.topics.routings, Routing)
        assert (len(routings), [one.document_id for one in routings if not one.backfill]) == (43, ["live"])
        assert [letter.topic for letter in read(bus, bus.topics.dead_letters, DeadLetter)] == [bus.topics.backfill]
        assert (taken(service, "moved"), taken(service, "dead_letter"), waiting(bus)) == (42, 1, 0)
    status = command(bus_settings, "status").stdout
    assert "0 waiting, 42 loaded" in status
    assert "1 documents" in status


@embedded_only
def test_no_batch_is_moved_until_the_last_is_routed(bus, bus_settings, model_store):
    with Database(bus_settings) as database:
        with in_background(run_filter, bus_settings):
            pass
        load(bus, copies(*range(100)))
        with in_background(deliver, bus_settings):
            first = until(lambda: len(found(database)))
            publish(bus, copies("live"))
            until(lambda: "live" in found(database))
            time.sleep(0.3)
            assert [message.key for message in read(bus, bus.topics.documents)][first:] == ["live"]
            assert first <= 16
            with Observer(bus_settings, bus) as observer:
                told = [list(findings(observer.look(), InboxState(), bus_settings, time.time() + s)) for s in (0, 600)]
            assert [any("backfill is waiting" in line for line in lines) for lines in told] == [False, True]
        with in_background(deliver, bus_settings), in_background(run_filter, bus_settings):
            until(lambda: len(items(database, MEMBER)) == 101)
    assert len(read(bus, bus.topics.documents)) == 101


@embedded_only
def test_what_came_live_or_was_withdrawn_meanwhile_stays_so_and_a_replay_is_no_news(bus, bus_settings, model_store):
    today = dt.date.today()
    load(bus, [*copies("both", title="The archive's draft"), *copies("gone", "undated"), *copies("dated", date=today)])
    publish(bus, copies("both", title="As amended"))
    assert command(bus_settings, "withdraw", "gone").exit_code == 0
    with (
        Database(bus_settings) as database,
        in_background(run_filter, bus_settings),
        in_background(deliver, bus_settings) as service,
    ):
        until(lambda: len(items(database, MEMBER)) == 3 and taken(service, "already_live") == 1)
        assert replay_documents(bus, time.time() - 60) == (2, 1)
        assert command(bus_settings, "withdraw", "gone", "--undo").exit_code == 0
        until(lambda: len(items(database, MEMBER)) == 4)
        assert [item.title for item in items(database, MEMBER) if item.alert] == ["As amended"]


def test_a_batch_follows_the_time_that_the_last_took_to_store():
    batch = [Outgoing("documents", "id", b"x" * 2**13)] * 64  # a sixteenth of the usual one
    shares = [feeding.next_share(1 / 16, batch, seconds) for seconds in (0, 0.25, 1, 1000)]
    assert shares == [1 / 8, 1 / 16, 1 / 64, 1 / 256]
    assert feeding.next_share(1 / 16, batch[:1], 0.05) < 1 / 64, "a trickle says nothing of how long a full one takes"


@embedded_only
def test_every_way_in_can_declare_a_backfill(bus, bus_settings, tmp_path):
    def file(folder, name, **more):
        (path := tmp_path / folder / f"{name}.jsonl").parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"id": name, "title": name, **more}))
        return path

    command(bus_settings, "publish", "documents", file("given", "command"), "--backfill")
    command(bus_settings, "publish", "documents", file("given", "field", backfill=True), file("given", "live"))
    with Site(bus_settings) as site:
        options = {"params": {"backfill": "true"}, "headers": site.bearer(role="ingest")}
        site.client.post("/v1/documents", json={"id": "api", "title": "api"}, **options).raise_for_status()
    Publisher(bus).documents([Document(id="python", title="python", backfill=True)])
    folders = {"watch_backfill": file("old", "folder").parent, "watch_documents": file("new", "live folder").parent}
    with in_background(ingest, bus_settings.model_copy(update=folders | {"watch_settle": 0.05})):
        until(lambda: len(read(bus, bus.topics.backfill)) == 5 and len(read(bus, bus.topics.documents)) == 2)
    loaded = read(bus, bus.topics.backfill, Document)
    assert [one.id for one in loaded if one.backfill] == ["command", "field", "api", "python", "folder"]
    assert [one.id for one in read(bus, bus.topics.documents, Document) if not one.backfill] == ["live", "live folder"]


@embedded_only
def test_a_file_that_amends_one_still_waiting_gets_its_id(bus, bus_settings, tmp_path):
    for ending, flags in (("", ["--backfill"]), (" An annex follows.", [])):
        (tmp_path / "report.txt").write_text(f"Report on the harbour\n\n{PAPER.text}{ending}")
        command(bus_settings, "publish", "documents", tmp_path / "report.txt", *flags)
    [old], [new] = read(bus, bus.topics.backfill), read(bus, bus.topics.documents)
    assert old.key == new.key
