"""`status --check` fails while alerts are not getting in or out, and passes again afterwards."""

import time
from ipaddress import ip_network

import pytest

from streamfilter.bus import Outgoing, open_bus
from streamfilter.delivery import subscriptions
from streamfilter.delivery.service import deliver
from streamfilter.events import Routing
from streamfilter.inbox.database import Database
from streamfilter.ingest.service import serve as ingest
from streamfilter.model.store import ModelStore
from tests.filter.harness import command, free_port
from tests.offices import event, in_background, publish, until


@pytest.fixture
def check(embedded_settings, small_model):
    """What needs attention in a system that starts sound."""
    ModelStore(embedded_settings.models_location).publish(small_model)
    with open_bus(embedded_settings) as bus:
        routing = Routing(document_id="d1", fingerprint="f", model_version="v", scores={}, notified=())
        bus.publish([Outgoing(bus.topics.routings, "d1", routing.dump())])

    def problems():
        result = command(embedded_settings, "status", "--check")
        assert result.exit_code == ("Needs attention" in result.stdout)
        return result.stdout.partition("Needs attention:\n")[2]

    assert problems() == ""
    return problems


def test_failing_deliveries(check, embedded_settings, endpoint, mail_server):
    more = {"smtp_host": "127.0.0.1", "smtp_port": mail_server.port, "smtp_security": "none"}
    settings = embedded_settings.model_copy(update=more | {"webhook_allowed_networks": [ip_network("127.0.0.1/32")]})
    endpoint.answer, mail_server.reply = lambda body: (500, {}), "451 Later"
    with Database(settings) as database, open_bus(settings) as bus, in_background(deliver, settings):
        subscriptions.add(database, ("north",), "webhook", endpoint.url)
        subscriptions.add(database, ("north",), "email", "a@example.org")
        publish(bus, event())
        until(lambda: all(listed[0].failures for listed in subscriptions.of(database, ("north",))))
        assert check() == (
            "- Deliveries are failing for 1 email subscription: the mail server answered 451.\n"
            "- Deliveries are failing for 1 webhook subscription: it answered 500.\n"
        )
        endpoint.answer, mail_server.reply = lambda body: (204, {}), "250 OK"
        until(lambda: not check())


def test_a_failing_feed(check, embedded_settings):
    url = f"http://127.0.0.1:{free_port()}/feed"
    with in_background(ingest, embedded_settings.model_copy(update={"feeds": (f"{url}?key=hunter2",)})):
        assert until(check, 20).startswith(f"- The feed {url} is failing")
    assert "hunter2" not in check()
    with in_background(
        ingest, embedded_settings.model_copy(update={"watch_documents": embedded_settings.data_dir / "in"})
    ):
        assert check() == ""


def test_deliver_is_not_running(released, monkeypatch):
    assert "Messages are overdue (1)" in command(released.settings, "status").stdout
    with open_bus(released.settings) as bus:
        publish(bus, event())
    assert "behind" not in command(released.settings, "status").stdout
    later = time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    assert "The inbox is 1 behind" in command(released.settings, "status").stdout
