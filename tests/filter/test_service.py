import datetime as dt
import weakref
from pathlib import Path

import pytest

from streamfilter.bus import Outgoing, open_bus
from streamfilter.demo import parliament
from streamfilter.errors import BusError
from streamfilter.events import MAX_RECORD_BYTES, DeadLetter, Document, Notification, Preferences, RosterEntry, Routing
from streamfilter.filter import GROUP
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from streamfilter.runtime.instance import instance_name
from tests.filter.harness import filtering, publish, read, settle, until

embedded_only = pytest.mark.parametrize("bus_settings", ["embedded"], indirect=True)
FISH, FARM = parliament.documents(2)


def notified(bus, document_id):
    events = read(bus, bus.topics.notifications, Notification)
    return {event.subject for event in events if event.data.document_id == document_id}


def test_without_a_model_it_says_so_and_consumes_nothing(bus, bus_settings, small_model):
    publish(bus, [FISH])
    with filtering(bus_settings) as service:
        until(lambda: b"no model yet" in service.answer("/readyz").body)
        assert (service.answer("/readyz").status, service.answer("/healthz").status) == (503, 200)
        assert sum(bus.group_lag(bus.topics.documents, GROUP).values()) == 1
        ModelStore(bus_settings.models_location).publish(small_model)
        settle(bus, service)
        until(lambda: service.answer("/readyz").status == 200)
    assert notified(bus, FISH.id) == parliament.interested(FISH.id)


BAD = {
    "not JSON": (b"{nope", "Invalid JSON"),
    "not UTF-8": ('{"id": "a", "text": "España"}'.encode("latin-1"), "Invalid JSON"),
    "null": (None, "null"),
    "no bytes": (b"", "Invalid JSON"),
    "a list": (b"[1]", "object"),
    "no id": (b'{"text": "cod"}', "id: Field required"),
    "empty": (b'{"id": "a", "title": " ", "text": ""}', "empty"),
    "bad date": (b'{"id": "a", "text": "cod", "date": "soon"}', "date"),
    "half a surrogate": (b'{"id": "a", "text": "\\ud800"}', "Invalid JSON"),
    "deep": (b'{"id": "a", "text": "cod", "x": ' + b"[" * 5000 + b"]" * 5000 + b"}", "recursion"),
    "oversize": (b'{"id": "a", "text": "' + b"x" * MAX_RECORD_BYTES + b'"}', "the limit is"),
}


def test_bad_input_is_set_aside_with_its_reason_and_place_and_the_stream_goes_on(bus, bus_settings, model_store):
    bill = Document(id="long-bill", text=FISH.text * (8 * 2**20 // len(FISH.text)))
    publish(bus, [FISH])
    bus.publish(Outgoing(bus.topics.documents, key, value) for key, (value, _) in BAD.items())
    publish(bus, [FARM, bill])
    with filtering(bus_settings) as service:
        settle(bus, service)
    letters = read(bus, bus.topics.dead_letters, DeadLetter)
    assert sorted(letter.key for letter in letters) == sorted(BAD)
    for letter in letters:
        value, reason = BAD[letter.key]
        assert reason in letter.reason
        assert len(letter.dump()) < 4000
        assert bus.fetch(letter.topic, letter.partition, letter.offset).value == value
    routed = sorted(routing.document_id for routing in read(bus, bus.topics.routings, Routing))
    assert routed == sorted([FISH.id, FARM.id, bill.id])
    assert service.registry.get_sample_value("streamfilter_documents_total", {"outcome": "dead_letter"}) == len(BAD)


@embedded_only
@pytest.mark.parametrize(
    ("target", "fault"),
    [
        ("streamfilter.routing.Router.stream", MemoryError()),
        ("streamfilter.bus.embedded.worker.EmbeddedWorker.commit", BusError("the disk is full")),
    ],
)
def test_a_fault_that_is_not_the_documents_stops_the_filter_and_loses_nothing(
    bus, bus_settings, model_store, monkeypatch, target, fault
):
    def fail(*_):
        raise fault

    def run_into_the_fault():
        with filtering(bus_settings) as service, monkeypatch.context() as patch:
            until(lambda: not service.why_not_ready())
            patch.setattr(target, fail)
            publish(bus, [FISH])
            until(service.outcome.done)

    with pytest.raises(type(fault)):
        run_into_the_fault()
    with filtering(bus_settings) as service:
        settle(bus, service)
    assert [routing.document_id for routing in read(bus, bus.topics.routings, Routing)] == [FISH.id]
    assert not read(bus, bus.topics.dead_letters)


@embedded_only
def test_a_filter_whose_commits_are_never_confirmed_is_unhealthy_and_counts_nothing(
    bus, bus_settings, model_store, monkeypatch
):
    monkeypatch.setattr("streamfilter.bus.embedded.worker.EmbeddedWorker.commit", lambda *_: False)
    publish(bus, [FISH])
    with filtering(bus_settings, stall_seconds=0.3) as service:
        until(lambda: service.registry.get_sample_value("streamfilter_unconfirmed_commits_total"))
        until(lambda: service.answer("/healthz").status == 503)
        assert service.registry.get_sample_value("streamfilter_notifications_total") == 0
        monkeypatch.undo()
        until(lambda: service.answer("/healthz").status == 200)


@embedded_only
def test_a_filter_is_not_ready_while_it_has_lost_the_bus(bus_settings, model_store, monkeypatch):
    with filtering(bus_settings) as service:
        until(lambda: not service.why_not_ready())
        monkeypatch.setattr("streamfilter.bus.embedded.worker.EmbeddedWorker.connected", lambda _: False)
        until(lambda: b"brokers" in service.answer("/readyz").body)
        monkeypatch.undo()
        until(lambda: not service.why_not_ready())


@embedded_only
def test_it_swaps_to_a_new_model_and_keeps_it_when_the_next_is_damaged(bus, bus_settings, model_store, small_model):
    with filtering(bus_settings) as service:
        sample = service.registry.get_sample_value
        until(lambda: sample("streamfilter_model_info", {"version": model_store.current()}))
        second = model_store.publish(small_model.without({"saltmarsh"}))
        until(lambda: sample("streamfilter_model_info", {"version": second}))
        folder = Path(bus_settings.models_location)
        (folder / "v9-00000000.bundle").write_bytes(b"damaged")
        (folder / "latest").write_text("v9-00000000\n")
        until(lambda: sample("streamfilter_model_unusable"))
        publish(bus, [FISH])
        settle(bus, service)
    [routing] = read(bus, bus.topics.routings, Routing)
    assert (routing.model_version, routing.notified) == (second, ("gullhaven",))


def test_it_reads_the_members_topic_before_it_starts_and_follows_it_past_bad_records(bus, bus_settings, model_store):
    members = bus.topics.members
    bus.publish([member_message(members, Preferences(mp_id="saltmarsh", mute_tags=FISH.tags))])
    bus.publish([Outgoing(members, "preferences/gullhaven", b"{nope"), Outgoing(members, "what", b"{}")])
    publish(bus, [FISH])
    with filtering(bus_settings) as service:
        settle(bus, service)
        bus.publish([member_message(members, Preferences(mp_id="northgate", always_tags=FISH.tags))])
        publish(bus, [FISH.model_copy(update={"id": "later"})])
        settle(bus, service)
    assert notified(bus, FISH.id) == {"gullhaven"}
    assert notified(bus, "later") == {"gullhaven", "northgate"}


@embedded_only
def test_a_member_who_leaves_gets_nothing_from_the_next_day(bus, bus_settings, model_store):
    days = [dt.date(2030, 5, 1)]
    bus.publish([member_message(bus.topics.members, RosterEntry(id="saltmarsh", end=days[0]))])
    with filtering(bus_settings, today=lambda: days[-1]) as service:
        publish(bus, [FISH])
        settle(bus, service)
        days.append(dt.date(2030, 5, 2))
        publish(bus, [FISH.model_copy(update={"id": "later"})])
        settle(bus, service)
    assert notified(bus, FISH.id) - notified(bus, "later") == {"saltmarsh"}


@embedded_only
def test_an_office_topic_gets_a_copy_of_its_own_notifications_alone(bus_settings, model_store):
    settings = bus_settings.model_copy(update={"member_topic": "office.{mp_id}"})
    with open_bus(settings) as bus, filtering(settings) as service:
        publish(bus, [FISH, FARM])
        settle(bus, service)
        shared = [message.value for message in read(bus, bus.topics.notifications) if message.key == "saltmarsh"]
        assert shared
        assert [message.value for message in read(bus, "streamfilter.office.saltmarsh")] == shared


@embedded_only
def test_metrics_count_committed_work_and_name_no_member(bus, bus_settings, model_store):
    documents = [*parliament.documents(12), Document(id="unknown", text="zzyzx")]
    expected = Router(model_store.load()).route(documents)
    publish(bus, documents)
    with filtering(bus_settings) as service:
        sample = service.registry.get_sample_value
        until(lambda: sample("streamfilter_filter_lag", {"partition": "0"}) == 0)
    matched = sum(bool(routed.notifications) for routed in expected)
    assert sample("streamfilter_documents_total", {"outcome": "notified"}) == matched
    assert sample("streamfilter_documents_total", {"outcome": "unmatched"}) == 13 - matched > 0
    assert sample("streamfilter_notifications_total") == sum(len(routed.notifications) for routed in expected)
    assert sample("streamfilter_latency_seconds_bucket", {"le": "600.0"}) == 13
    assert sample("streamfilter_latency_seconds_sum") > 0
    assert 0 < sample("streamfilter_model_age_seconds") < 600
    page = service.answer("/metrics").body.decode()
    assert not [mp_id for mp_id in parliament.MEMBERS if mp_id in page]


def test_unnamed_filters_differ_and_a_restarted_one_gets_its_name_back(embedded_settings, tmp_path):
    elsewhere = embedded_settings.model_copy(update={"data_dir": tmp_path / "other"})
    with instance_name(embedded_settings, "filter") as first, instance_name(elsewhere, "filter") as third:
        with instance_name(embedded_settings, "filter") as second:
            assert len({first, second, third}) == 3
        with instance_name(embedded_settings, "filter") as restarted:
            assert restarted == second


def test_a_replaced_model_leaves_memory(embedded_settings, small_model, monkeypatch):
    store, loaded, load = ModelStore(embedded_settings.models_location), [], ModelStore.load

    def noting(self, version=None):
        loaded.append(weakref.ref(model := load(self, version)))
        return model

    monkeypatch.setattr(ModelStore, "load", noting)
    store.publish(small_model)
    with filtering(embedded_settings) as service:
        until(lambda: service.answer("/readyz").status == 200)
        store.publish(small_model.without({"saltmarsh"}))
        until(lambda: len(loaded) == 2 and loaded[0]() is None)
