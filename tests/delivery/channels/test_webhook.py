import socket
import ssl
import threading
from ipaddress import ip_network

import pytest
from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from streamfilter.delivery import subscriptions
from streamfilter.delivery.sender import LEASE_SECONDS
from streamfilter.delivery.service import deliver
from streamfilter.runtime import address_guard
from tests.offices import Endpoint, Site, certificate, event, in_background, publish, until

one_engine = pytest.mark.parametrize("office_settings", ["sqlite"], indirect=True)


def test_the_specifications_library_verifies_what_arrives(post, endpoint):
    hook = post.subscribe("webhook", endpoint.url)
    sent = event(title="Año nuevo", other_id="earlier")
    post.arrive(sent, sent, event("south"))
    post.run()
    [(headers, body)] = endpoint.requests
    assert Webhook(hook.secret).verify(body, headers)["data"]["title"] == "Año nuevo"
    assert headers["webhook-id"] == sent.id
    with pytest.raises(WebhookVerificationError):
        Webhook(hook.secret).verify(body + b" ", headers)


@one_engine
def test_it_connects_to_the_checked_address_and_verifies_the_name(post, monkeypatch, tmp_path):
    context, trusted = certificate(tmp_path, "DNS:hooks.example")
    lookups, real = [], socket.getaddrinfo
    monkeypatch.setattr(address_guard, "resolve", lambda host: lookups.append(host) or ["127.0.0.1"])
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *a, **k: real(host, *a, **k) if host == "127.0.0.1" else 1 / 0
    )
    monkeypatch.setattr(address_guard, "_trust", lambda: ssl.create_default_context(cafile=trusted))
    with Endpoint(context) as endpoint:
        post.subscribe("webhook", f"https://hooks.example:{endpoint.server_port}/")
        post.subscribe("webhook", f"https://other.example:{endpoint.server_port}/", "south")
        post.arrive(event(), event("south"))
        post.run()
    assert [headers["Host"] for headers, _ in endpoint.requests] == [f"hooks.example:{endpoint.server_port}"]
    assert sorted(lookups) == ["hooks.example", "other.example"]
    assert post.state("south")[0].last_error == "its certificate is not trusted"


@one_engine
def test_the_guard_applies_at_every_attempt(post, endpoint):
    post.subscribe("webhook", endpoint.url)
    post.configure(webhook_allowed_networks=())
    post.arrive(event())
    post.run()
    assert endpoint.requests == []
    assert "private or local" in post.state()[0].last_error


@one_engine
def test_a_redirect_is_a_failure_and_retries_back_off_under_one_id(post, endpoint):
    post.subscribe("webhook", endpoint.url)
    post.arrive(event())
    attempts = []
    with Endpoint() as elsewhere:
        endpoint.answer = lambda body: (307, {"Location": elsewhere.url})
        for seconds in (0, 1, 1, 7, 3):
            post.run(after=seconds)
            attempts.append(len(endpoint.requests))
    assert (attempts, elsewhere.requests) == ([1, 1, 2, 2, 3], [])
    endpoint.answer = lambda body: (429, {"Retry-After": "1000"})
    post.run(after=30)
    endpoint.answer = lambda body: (200, {})
    post.run(after=999)
    assert post.state()[1] == 1
    post.run(after=1)
    assert (endpoint.ids(), post.state()[1]) == ([event().id] * 5, 0)


@one_engine
def test_one_message_that_is_always_refused_holds_up_no_other(post, endpoint):
    post.subscribe("webhook", endpoint.url)
    endpoint.answer = lambda body: (400 if b"Poison" in body else 204, {})
    post.arrive(event(title="Poison"), good := event(document_id="d2"))
    post.run()
    post.run(after=2)
    assert (endpoint.ids().count(good.id), post.state()[1]) == (1, 1)


@one_engine
def test_gone_stops_an_endpoint_and_resuming_sends_what_it_missed(post, endpoint):
    hook = post.subscribe("webhook", endpoint.url)
    endpoint.answer = lambda body: (410, {})
    post.arrive(event())
    post.run()
    post.arrive(event(document_id="d2"))
    post.run(after=9999)
    assert (len(endpoint.requests), post.state()[0].stopped) == (1, "gone")
    endpoint.answer = lambda body: (200, {})
    with post.database.writing() as connection:
        subscriptions.resume(connection, subscriptions.get(connection, id=hook.id), ("north",))
    post.run()
    assert sorted(endpoint.ids()[1:]) == sorted([event().id, event(document_id="d2").id])


def test_a_backfill_is_paced_and_all_arrives_in_order(post, endpoint):
    post.configure(webhooks_per_minute=3)
    post.subscribe("webhook", endpoint.url)
    post.arrive(*(sent := [event(document_id=str(number)) for number in range(7)]))
    counts = []
    for seconds in (0, 20, 600):
        post.run(after=seconds)
        counts.append(len(endpoint.requests))
    assert (counts, endpoint.ids()) == ([3, 4, 7], [one.id for one in sent])


def test_a_silent_endpoint_delays_nobody_and_only_a_dead_sender_loses_its_lease(post, endpoint):
    post.configure(webhook_timeout=120)
    release = threading.Event()
    with Endpoint() as silent:
        silent.answer = lambda body: release.wait(120) and (204, {})
        offices = [f"m{number}" for number in range(8)]
        for mp_id in offices:
            post.subscribe("webhook", silent.url, mp_id)
        post.subscribe("webhook", endpoint.url)
        post.arrive(*map(event, [*offices, "north"]))
        first, second = post.sender(), post.sender()
        first.step()
        until(lambda: post.state()[0].last_sent and len(silent.requests) == 8)

        post.now += LEASE_SECONDS - 1
        first.step()
        post.now += LEASE_SECONDS - 1
        assert second.step() == []

        post.now += 2  # the first has stopped renewing, as if it had been killed
        second.step()
        until(lambda: len(silent.requests) == 16)
        release.set()
    assert len(set(silent.ids())) == 8
    assert len(endpoint.requests) == 1


@one_engine
def test_an_endpoint_that_never_answers_times_out(post, endpoint):
    post.configure(webhook_timeout=0.2)
    release = threading.Event()
    endpoint.answer = lambda body: release.wait(60) and (204, {})
    post.subscribe("webhook", endpoint.url)
    post.arrive(event())
    post.run()
    release.set()
    assert post.state()[0].last_error == "no answer in 0.2 seconds"


@one_engine
def test_the_cloudevents_sdk_reads_what_arrives(post, endpoint):
    post.subscribe("webhook", endpoint.url)
    post.arrive(sent := event(title="Año nuevo"))
    post.run()
    [(headers, body)] = endpoint.requests
    assert headers["Content-Type"] == "application/cloudevents+json"
    received = from_http_event(HTTPMessage(headers, body))
    assert (received.get_id(), received.get_subject(), received.get_data()["title"]) == (sent.id, "north", "Año nuevo")


def test_an_office_subscribes_an_https_endpoint_at_an_international_name(embedded_settings, monkeypatch, tmp_path):
    context, trusted = certificate(tmp_path, "DNS:xn--strae-oqa.example")
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    monkeypatch.setattr(address_guard, "_trust", address_guard._trust.__wrapped__)
    monkeypatch.setattr(address_guard, "resolve", {"xn--strae-oqa.example": ["127.0.0.1"]}.__getitem__)
    settings = embedded_settings.model_copy(update={"webhook_allowed_networks": [ip_network("127.0.0.1/32")]})
    with Endpoint(context) as endpoint, Site(settings) as site, in_background(deliver, settings):
        wanted = {"channel": "webhook", "target": f"https://Straße.example:{endpoint.server_port}/"}
        answer = site.client.post("/v1/members/north/subscriptions", json=wanted, headers=site.bearer("north")).json()
        publish(site.bus, event())
        [(headers, body)] = until(lambda: endpoint.requests)
    assert headers["Host"] == f"xn--strae-oqa.example:{endpoint.server_port}"
    assert Webhook(answer["secret"]).verify(body, headers)["id"] == event().id


@one_engine
def test_a_sender_that_is_stopping_keeps_its_lease_until_the_answer(post, endpoint):
    post.configure(webhook_timeout=120)
    release = threading.Event()
    endpoint.answer = lambda body: release.wait(60) and (204, {})
    post.subscribe("webhook", endpoint.url)
    post.arrive(event())
    first = post.sender()
    first.step()
    until(lambda: endpoint.requests)
    threading.Thread(target=first.close).start()
    post.now += LEASE_SECONDS - 1
    try:
        until(lambda: post.state()[0].not_before == post.now + LEASE_SECONDS, 20)
    finally:
        release.set()
