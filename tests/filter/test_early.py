"""Interests, rules and mentions before the first model, and what the model then adds."""

from collections import Counter
from contextlib import ExitStack

import pytest

from streamfilter.bus import Outgoing
from streamfilter.demo import parliament
from streamfilter.events import Notification, Preferences, RosterEntry, Routing
from streamfilter.filter.early import EARLY_GROUP
from streamfilter.members import Directory, member_message
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.filter.harness import filtering, publish, read, settle, until
from tests.offices import event
from tests.offices import publish as publish_events

embedded_only = pytest.mark.parametrize("bus_settings", ["embedded"], indirect=True)
FISH, FARM = parliament.documents(2)
KEEN = min(parliament.interested(FISH.id))
URGENT = FISH.model_copy(update={"tags": (*FISH.tags, "urgent")})
VISIT = FARM.model_copy(update={"id": "visit", "text": f"{FARM.text} The Member for Newtown will attend."})
MEMBERS = [RosterEntry(id="newtown", name="Member for Newtown"), Preferences(mp_id=KEEN, always_tags=["urgent"])]


@pytest.fixture(autouse=True)
def members(bus):
    bus.publish(member_message(bus.topics.members, record) for record in MEMBERS)


def sent(bus):
    return read(bus, bus.topics.notifications, Notification)


def expected(model, *documents):
    return Counter(event.id for event in Router(model, Directory(MEMBERS)).score(documents))


def test_they_are_sent_at_once_and_the_first_model_adds_the_rest(bus, bus_settings, small_model):
    bus.publish([Outgoing(bus.topics.documents, "bad", b"{")])
    publish(bus, [URGENT, VISIT, FARM])
    with ExitStack() as stack:
        services = [stack.enter_context(filtering(bus_settings)) for _ in range(2)]
        until(lambda: len(sent(bus)) == 2)
        assert {(e.subject, e.data.cause, e.data.model_version) for e in sent(bus)} == {
            (KEEN, "rule", "none"),
            ("newtown", "mention", "none"),
        }
        assert not read(bus, bus.topics.routings)
        until(lambda: b"only interests, rules and mentions" in services[0].answer("/readyz").body)
        ModelStore(bus_settings.models_location).publish(small_model)
        settle(bus, services[0])
    assert Counter(event.id for event in sent(bus)) == expected(small_model, URGENT, VISIT, FARM)
    routings = {routing.document_id: routing for routing in read(bus, bus.topics.routings, Routing)}
    assert set(routings[FISH.id].notified) == parliament.interested(FISH.id)
    assert len(read(bus, bus.topics.dead_letters)) == 1


@embedded_only
def test_what_the_desk_sent_first_hides_no_early_notification(bus, bus_settings, small_model):
    publish_events(bus, by_hand := event(KEEN, "by-hand", cause="desk"))
    publish(bus, [URGENT])
    with filtering(bus_settings) as service:
        until(lambda: len(sent(bus)) == 2)
        ModelStore(bus_settings.models_location).publish(small_model)
        settle(bus, service)
    assert Counter(one.id for one in sent(bus)) == expected(small_model, URGENT) + Counter([by_hand.id])


@embedded_only
def test_restarts_repeat_nothing_and_the_last_version_stays_last(bus, bus_settings, small_model):
    amended = URGENT.model_copy(update={"text": f"{FISH.text} As amended."})
    for documents, count in ([FISH, amended], 1), ([VISIT], 2):
        publish(bus, documents)
        with filtering(bus_settings):
            until(lambda count=count: len(sent(bus)) == count)
    again = URGENT.model_copy(update={"text": f"{FISH.text} As amended again."})
    publish(bus, [again])
    ModelStore(bus_settings.models_location).publish(small_model)
    with filtering(bus_settings) as service:
        settle(bus, service)
    router = Router(small_model)
    versions = [routed.fingerprint for routed in router.route([FISH, amended, again])]
    for mp_id in parliament.interested(FISH.id):
        told = [e.data.fingerprint for e in sent(bus) if (e.subject, e.data.document_id) == (mp_id, FISH.id)]
        assert told == (versions[1:] if mp_id == KEEN else versions)
    assert max(Counter(event.id for event in sent(bus)).values()) == 1


@embedded_only
def test_a_filter_that_stalled_before_the_model_cannot_commit_after_it(bus, bus_settings, small_model):
    publish(bus, [URGENT])
    with bus.worker(bus.topics.documents, group=EARLY_GROUP, instance="one") as stalled:
        assert stalled.poll(10)
        ModelStore(bus_settings.models_location).publish(small_model)
        with filtering(bus_settings.model_copy(update={"instance": "one"})) as service:
            settle(bus, service)
        assert not stalled.commit([Outgoing(bus.topics.notifications, KEEN, b"late")])
    assert Counter(event.id for event in sent(bus)) == expected(small_model, URGENT)


@embedded_only
def test_a_store_that_was_lost_brings_no_old_document_back(bus, bus_settings, small_model, tmp_path):
    publish(bus, [URGENT, VISIT])
    ModelStore(bus_settings.models_location).publish(small_model)
    with filtering(bus_settings) as service:
        settle(bus, service)
    with filtering(bus_settings.model_copy(update={"models": str(tmp_path / "empty")})) as service:
        until(lambda: b"documents are left on their topic" in service.answer("/readyz").body)
    assert bus.group_positions(bus.topics.documents, EARLY_GROUP) is None
    assert Counter(event.id for event in sent(bus)) == expected(small_model, URGENT, VISIT)
