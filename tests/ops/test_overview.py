"""`status` and the monitor."""

import datetime as dt
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.bus import Outgoing
from streamfilter.demo import parliament
from streamfilter.errors import SettingsError
from streamfilter.events import RosterEntry, Routing
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.model.store.training import TrainerState, Training
from streamfilter.ops import monitor
from streamfilter.ops.findings import InboxState, findings
from streamfilter.ops.overview import DAY, Observer, Volumes
from streamfilter.settings import load_settings
from tests.filter.harness import command, in_thread, publish, until

embedded_only = pytest.mark.parametrize("bus_settings", ["embedded"], indirect=True)


def route(bus, audiences, reason=None):
    same = {"fingerprint": "f", "model_version": "v", "scores": {}, "reason": reason}
    routings = (
        Routing(document_id=f"{reason or ''}{number}", notified=audience, **same)
        for number, audience in enumerate(audiences)
    )
    bus.publish(Outgoing(bus.topics.routings, routing.document_id, routing.dump()) for routing in routings)


def test_status_names_flooded_and_silent_members_and_metrics_only_count_them(bus, bus_settings, model_store):
    flooded, silent, departed, *others = parliament.MEMBERS
    bus.publish([member_message(bus.topics.members, RosterEntry(id=departed, end="2020-01-01"))])
    route(bus, [(flooded, others[number % len(others)]) for number in range(100)])
    publish(bus, parliament.documents(3))
    bus.publish([Outgoing(bus.topics.dead_letters, None, b"{}")])

    state = json.loads(command(bus_settings, "status", "--format", "json").stdout)
    assert (state["flooded"], state["silent"], state["members"]) == ({flooded: 100}, [silent], 11)
    text = command(bus_settings, "status", "--check")
    assert text.exit_code == 1
    assert f"{flooded} is flooded: 100 of 100" in text.stdout
    assert f"nothing in that time for {silent}\n" in text.stdout

    with in_thread(monitor.serve, bus_settings) as service:
        until(lambda: not service.why_not_ready())
    sample, page = service.registry.get_sample_value, service.answer("/metrics").body.decode()
    for name in ("members_flooded", "members_silent", "recent_dead_letters"):
        assert sample(f"streamfilter_{name}") == 1
    assert sum(sample("streamfilter_group_lag", {"partition": partition}) for partition in state["lag"]) == 3
    assert not [mp_id for mp_id in parliament.MEMBERS if mp_id in page]


@embedded_only
def test_status_and_metrics_show_the_share_of_policy_documents_that_reached_nobody(bus, bus_settings, model_store):
    route(bus, [("saltmarsh",)] * 24)
    route(bus, [()] * 40, "not-policy")
    route(bus, [()] * 6, "no-member-close")
    text = command(bus_settings, "status", "--check")
    assert text.exit_code == 0
    assert "20% of 30 policy documents (40 not-policy, 6 no-member-close)" in text.stdout

    route(bus, [()] * 2, "unknown-language")
    text = command(bus_settings, "status", "--check")
    assert (text.exit_code, "25% of 32 policy documents reached nobody" in text.stdout) == (1, True)
    assert json.loads(command(bus_settings, "status", "--format", "json").stdout)["unreached_share"] == 0.25
    with in_thread(monitor.serve, bus_settings) as service:
        until(lambda: not service.why_not_ready())
    sample = service.registry.get_sample_value
    assert (sample("streamfilter_unreached_share"), sample("streamfilter_policy_documents")) == (0.25, 32)
    assert sample("streamfilter_unreached_documents", {"reason": "not-policy"}) == 40


@embedded_only
def test_status_of_a_new_system_and_of_a_sound_one(bus, bus_settings, small_model):
    assert "There is no model" in command(bus_settings, "status").stdout
    version = ModelStore(bus_settings.models_location).publish(small_model)
    route(bus, [("saltmarsh",)])
    sound = command(bus_settings, "status", "--check")
    assert sound.exit_code == 0
    assert version in sound.stdout


@embedded_only
def test_silence_and_an_old_model_are_findings_except_around_a_recess(bus, bus_settings, model_store):
    route(bus, [("saltmarsh",)])
    later = time.time() + 20 * DAY

    def problems(**changes):
        settings = bus_settings.model_copy(update=changes)
        with Observer(settings, bus) as observer:
            overview = observer.look(later)
        assert overview.documents == 0
        return " ".join(findings(overview, InboxState(), settings, later))

    assert "20 days old" in problems()
    assert "No document has been routed" in problems()
    recess = {"recesses": [(dt.date.today(), dt.date.fromtimestamp(later - 2 * DAY))]}
    assert problems(**recess) == ""
    publish(bus, parliament.documents(1))
    model_store.save_trainer_state(TrainerState(training=Training(outcome="refused", reason="worse", at=later)))
    assert "none is being routed" in problems(**recess)
    assert "was refused" in problems(**recess)


def test_a_recess_must_end_after_it_starts(monkeypatch):
    monkeypatch.setenv("STREAMFILTER_RECESSES", '[["2027-08-31", "2027-07-22"]]')
    with pytest.raises(SettingsError, match="recesses: a recess ends before it starts"):
        load_settings()


def test_in_a_large_parliament_a_flood_is_ten_times_the_average():
    received = {str(number): 20 for number in range(600)} | {"busy": 150, "flooded": 400}
    assert Volumes.of(received, 5000, [*received, "silent"]) == ({"flooded": 400}, ["silent"])


@given(st.dictionaries(st.sampled_from("abcdef"), st.integers(0, 9)))
def test_a_quiet_fortnight_floods_and_silences_nobody(received):
    assert Volumes.of(received, 9, "abcdef") == ({}, [])
