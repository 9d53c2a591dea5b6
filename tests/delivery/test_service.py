"""`deliver` as a whole, on a real bus."""

import os
import subprocess
import sys
from ipaddress import ip_network

from pydantic import SecretStr

from streamfilter.bus import Outgoing, open_bus
from streamfilter.bus.embedded import EmbeddedBus
from streamfilter.delivery import subscriptions
from streamfilter.delivery.service import deliver
from streamfilter.demo import parliament
from streamfilter.errors import BusError
from streamfilter.events import RosterEntry
from streamfilter.filter.service import serve as run_filter
from streamfilter.inbox import inbox_lag
from streamfilter.inbox.database import Database
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from tests.offices import event, in_background, items, publish, until
from tests.postgres import Postgres


def many(count, start=0):
    return [event(document_id=str(number)) for number in range(start, start + count)]


def stored(service):
    return service.registry.get_sample_value("streamfilter_inbox_stored_total")


def test_documents_reach_the_inbox_once_with_per_member_topics(bus_settings, small_model):
    settings = bus_settings.model_copy(update={"member_topic": "office.{mp_id}"})
    ModelStore(settings.models_location).publish(small_model)
    [paper] = parliament.documents(1)
    mp_id = min(parliament.interested(paper.id))
    respaced = paper.model_copy(update={"text": paper.text.replace(" ", " \n ")})
    amended = paper.model_copy(update={"text": paper.text + " An annex follows."})
    with (
        open_bus(settings) as bus,
        Database(settings) as database,
        in_background(run_filter, settings),
        in_background(deliver, settings) as service,
    ):
        versions = [paper, paper, respaced, amended]
        bus.publish([Outgoing(bus.topics.documents, paper.id, version.dump()) for version in versions])
        [item] = until(lambda: [item for item in items(database, mp_id) if item.updated])
        assert len(items(database, mp_id)) == 1
        assert len(item.versions.split()) == 2
        until(lambda: inbox_lag(settings, bus) == 0)
        assert service.registry.get_sample_value("streamfilter_inbox_skipped_total", {"reason": "repeat"}) >= 2


def test_two_processes_store_and_send_each_notification_once(database, office_settings, endpoint):
    settings = office_settings.model_copy(update={"webhook_allowed_networks": [ip_network("127.0.0.1/32")]})
    subscriptions.add(database, ("north",), "webhook", endpoint.url)
    with open_bus(settings) as bus, in_background(deliver, settings) as one, in_background(deliver, settings) as two:
        for start in range(0, 30, 5):
            publish(bus, *many(10, start))
        until(lambda: len(endpoint.requests) >= 35)
    assert sorted(endpoint.ids()) == sorted(sent.id for sent in many(35))
    assert stored(one) + stored(two) == len(items(database)) == 35


def test_a_killed_process_loses_and_repeats_nothing(embedded_settings):
    command = [sys.executable, "-m", "streamfilter", "deliver", "--data-dir", embedded_settings.data_dir]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("STREAMFILTER_")}
    with open_bus(embedded_settings) as bus, Database(embedded_settings) as database:
        publish(bus, *many(9000))
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
            try:
                until(lambda: inbox_lag(embedded_settings, bus) < 9000)
            finally:
                process.kill()
        survived = len(items(database))
        with in_background(deliver, embedded_settings) as service:
            until(lambda: inbox_lag(embedded_settings, bus) == 0)
        assert survived + stored(service) == len(items(database)) == 9000


def test_it_starts_before_its_database_and_rides_out_a_crash_of_it(embedded_settings, postgres):
    with Postgres() as server, open_bus(embedded_settings) as bus:
        settings = embedded_settings.model_copy(update={"database_url": SecretStr(server.create_database())})
        server.stop()
        with in_background(deliver, settings, wait=False) as service, Database(settings) as database:
            for round_ in (1, 2):
                publish(bus, *many(5 * round_))
                until(lambda: "cannot use the inbox database" in str(service.why_not_ready()))
                assert service.why_not_healthy() is None
                server.start()
                until(lambda: stored(service) == 5 * round_)  # noqa: B023
                assert (len(items(database)), service.why_not_ready()) == (5 * round_, None)
                server.stop()


def test_it_is_not_ready_while_the_bus_does_not_answer(embedded_settings, monkeypatch):
    def fail(*_):
        raise BusError("no broker answered")

    monkeypatch.setattr("streamfilter.delivery.service._PROBE_SECONDS", 0.05)
    monkeypatch.setattr("streamfilter.delivery.service._LAG_SECONDS", 0)
    with in_background(deliver, embedded_settings) as service:
        with monkeypatch.context() as outage:
            outage.setattr(EmbeddedBus, "bounds", fail)
            until(lambda: service.why_not_ready() == "no broker answered")
        until(lambda: service.why_not_ready() is None)
        assert service.registry.get_sample_value("streamfilter_delivery_outages_total") >= 1


def test_a_replay_brings_back_nobody_who_was_erased_or_left(embedded_settings, tmp_path):
    with open_bus(embedded_settings) as bus, Database(embedded_settings) as database:
        everyone = [event(mp_id) for mp_id in ("erased", "alias", "left", "north")]
        with in_background(deliver, embedded_settings):
            publish(bus, *everyone[:2])
            until(lambda: items(database, "alias"))
            roster = [
                RosterEntry(id="erased", aliases=["alias"], erased=True),
                RosterEntry(id="left", end="2020-01-01"),
            ]
            bus.publish([member_message(bus.topics.members, entry) for entry in roster])
            until(lambda: not items(database, "erased") and not items(database, "alias"))
        publish(bus, *everyone)
    rebuilt = embedded_settings.model_copy(update={"database_url": SecretStr(f"sqlite:///{tmp_path}/new.db")})
    with Database(rebuilt) as database, in_background(deliver, rebuilt) as service:
        until(lambda: stored(service))
        assert [len(items(database, one.subject)) for one in everyone] == [0, 0, 0, 1]


def test_a_new_bus_is_read_from_its_start(embedded_settings, tmp_path):
    for folder, sent in [("first", many(2)), ("second", many(5, start=2))]:
        url = SecretStr(f"sqlite:///{tmp_path / 'inbox.db'}")
        settings = embedded_settings.model_copy(update={"data_dir": tmp_path / folder, "database_url": url})
        with open_bus(settings) as bus:
            publish(bus, *sent)
        with in_background(deliver, settings) as service:
            assert until(lambda: stored(service)) == len(sent)
