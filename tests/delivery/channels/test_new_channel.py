"""A channel that the packages know nothing of works in the API, the forms, the planner and the sender."""

import time
from concurrent.futures import wait
from contextlib import closing

import pytest

from streamfilter.delivery.channels import CHANNELS, DigestChannel, Message, SendError, Wording
from streamfilter.delivery.sender import Sender
from streamfilter.errors import RecordError
from streamfilter.runtime import Service
from tests.offices import Site, event

SUBSCRIPTIONS = "/v1/members/north/subscriptions"


@pytest.fixture
def paged(monkeypatch):
    """What the pagers were sent."""
    sent = []

    class Pager(DigestChannel):
        wording = Wording("Pagers", "Beeps for each document.", "Add a pager", "Add pager", "555", "tel")

        def check(self, target):
            if not target.strip().isdigit():
                raise RecordError("a pager's number has only digits")
            return target.strip()

        def alert(self, to, item):
            return Message(item.event_id, item.title.encode())

        def digest(self, to, items, more, due):
            return Message(str(due), f"{len(items)} for {to.name}".encode())

        def send(self, target, secret, message):
            if target in ("0", "1"):
                raise SendError("no such pager" if target == "0" else "out of range", final=target == "0")
            sent.append((target, message.body))

    monkeypatch.setitem(CHANNELS, "pager", Pager)
    return sent


def test_a_toy_channel_is_subscribed_to_and_sent_with(paged, embedded_settings):
    with Site(embedded_settings) as site:
        (browser, form), headers = site.signed_in("north"), site.bearer("north")

        def send(after):
            clock = lambda: time.time() + after  # noqa: E731
            with closing(Sender(site.database, site.settings, Service("t"), site.state.roster, clock)) as sender:
                wait(sender.step())

        assert "Add a pager" in browser.get("/delivery").text
        assert "pager" in site.client.get("/openapi.json").text
        assert "only digits" in browser.post("/delivery/pager", data=form | {"target": "x"}).text
        assert browser.post("/delivery/pager", data=form | {"target": " 7 "}).status_code == 303
        for target, status in [("8", 201), ("0", 201), ("1", 201), ("x", 422)]:
            wanted = {"channel": "pager", "target": target, "schedule": "immediate"}
            assert site.client.post(SUBSCRIPTIONS, json=wanted, headers=headers).status_code == status

        site.store(event(title="Harbours"))
        send(after=0)
        assert paged == [("8", b"Harbours")]
        send(after=86_400)
        assert paged[1:] == [("7", b"1 for north")]
        page = browser.get("/delivery").text
        assert "Stopped: no such pager" in page
        assert "Retrying: out of range" in page


def test_a_channel_that_does_not_exist_is_refused(site):
    answer = site.client.post(SUBSCRIPTIONS, json={"channel": "fax", "target": "1"}, headers=site.bearer("north"))
    assert (answer.status_code, answer.json()["detail"]) == (422, "channel: choose one of email, teams, slack, webhook")
