"""A document on which routing dies or hangs gets a dead letter, and no other does."""

import os
import signal
from types import SimpleNamespace

import pytest

from streamfilter.bus import Message
from streamfilter.demo import parliament
from streamfilter.events import DeadLetter, Document, Preferences, Routing
from streamfilter.filter import GROUP, isolation
from streamfilter.filter.batch import outputs_of
from streamfilter.filter.child import Limits
from streamfilter.members import Directory
from streamfilter.routing import Router
from streamfilter.routing.rule_matcher import RuleMatcher
from streamfilter.runtime import Service
from tests.campaign.fragile_filter import fragile_route
from tests.campaign.system import Process
from tests.filter.harness import filtering, publish, read, settle, until

embedded_only = pytest.mark.parametrize("bus_settings", ["embedded"], indirect=True)
GOOD = parliament.documents(8)
ROUTE = Router.stream


def defective(defect):
    return Document(id=defect, title=f"defect: {defect}")


def routed(bus):
    return sorted(routing.document_id for routing in read(bus, bus.topics.routings, Routing))


def reasons(bus):
    letters = read(bus, bus.topics.dead_letters, DeadLetter)
    assert len({letter.key for letter in letters}) == len(letters)
    return {letter.key: letter.reason for letter in letters}


def ids(documents):
    return sorted(document.id for document in documents)


@pytest.fixture
def start_filter(bus_settings, model_store, tmp_path):
    started = []

    def start(**own):
        settings = bus_settings.model_dump(mode="json", exclude_unset=True, exclude_none=True) | own
        started.append(Process("filter", tmp_path, ["tests.campaign.fragile_filter", "filter"], settings))
        return started[0]

    yield start
    started[0].kill()


def supervise(bus, process):
    """Restart the filter whenever it ends, until it has done everything. Returns how often it ended."""
    ends = []

    def done():
        if (status := process.child.poll()) is not None:
            ends.append(status)
            assert len(ends) < 5, "the filter goes on dying"
            process.start()
        return not any(bus.group_lag(bus.topics.documents, GROUP).values())

    until(done)
    return len(ends)


def test_a_filter_that_dies_or_stalls_on_a_document_gets_past_it_when_restarted(bus, start_filter):
    process = start_filter(stall_seconds=3)
    process.wait_until_ready()
    publish(bus, GOOD[:1])  # what is there when a filter takes its partitions goes straight to a child process
    assert supervise(bus, process) == 0
    publish(bus, [GOOD[1], defective("crash"), *GOOD[2:4]])
    assert supervise(bus, process) == 1
    publish(bus, [*GOOD[4:6], defective("spin"), *GOOD[6:]])
    assert supervise(bus, process) == 1
    assert process.logged("in fragile_route"), "a stalled filter says where it was"
    assert routed(bus) == ids(GOOD)
    found = reasons(bus)
    assert sorted(found) == ["crash", "spin"]
    assert "Segmentation fault" in found["crash"]
    assert "took more than" in found["spin"]


@embedded_only
def test_a_document_that_uses_up_its_cpu_time_is_tried_alone_only_once(bus, bus_settings, model_store, monkeypatch):
    tries = bus_settings.data_dir / "tries"

    def route(self, documents):
        documents = list(documents)
        if any(document.id == "spin" for document in documents):
            with tries.open("a") as file:
                print(len(documents), file=file)
        return fragile_route(self, documents)

    monkeypatch.setattr(Router, "stream", route)
    monkeypatch.setattr(isolation, "Limits", lambda *brief, **_: Limits(*brief or (1, 100)))
    publish(bus, [GOOD[0], defective("spin"), GOOD[1]])
    with filtering(bus_settings) as service:
        settle(bus, service)
    assert tries.read_text().split() == ["3", "1"]
    assert (routed(bus), reasons(bus)) == (ids(GOOD[:2]), {"spin": "routing it took more than 1 s of CPU time"})


@embedded_only
def test_a_good_document_is_not_blamed_however_often_filters_are_killed_on_it(bus, bus_settings, start_filter):
    hold, routing = bus_settings.data_dir / "hold", bus_settings.data_dir / "routing"
    hold.touch()
    publish(bus, [Document(id="slow", title="held", text=GOOD[0].text)])
    process = start_filter()
    try:
        for _ in range(isolation.ATTEMPTS + 1):
            until(routing.exists)
            process.kill()
            routing.unlink()
            process.start()
    finally:
        hold.unlink()
    assert supervise(bus, process) == 0
    assert (routed(bus), reasons(bus)) == (["slow"], {})


@embedded_only
def test_each_way_of_failing_is_named_and_its_neighbours_are_routed(bus, bus_settings, model_store, monkeypatch):
    expected = {"raise": "raised IndexError", "out of memory": "memory", "exit": "status 0", "sleep": "more than 1 s"}
    monkeypatch.setattr(Router, "stream", fragile_route)
    monkeypatch.setattr(isolation, "MIN_SECONDS", 1)
    publish(bus, [GOOD[0], defective("raise"), defective("exit"), *GOOD[1:], defective("sleep")])
    with filtering(bus_settings.model_copy(update={"stall_seconds": 1})) as service:
        settle(bus, service)
        # A large document goes to a child from the first, so it does not even cost a restart.
        publish(bus, [defective("out of memory").model_copy(update={"text": "cod " * isolation.LARGE_BYTES})])
        settle(bus, service)
    assert routed(bus) == ids(GOOD)
    found = reasons(bus)
    assert found.keys() == expected.keys()
    assert all(expected[key] in found[key] for key in expected), found
    assert service.registry.get_sample_value("streamfilter_documents_total", {"outcome": "dead_letter"}) == 4


@embedded_only
def test_an_exception_costs_no_restart_and_its_words_stay_out_of_the_dead_letter(
    bus, bus_settings, model_store, monkeypatch, caplog
):
    def route(self, documents):
        documents = list(documents)
        if any(document.id == "raise" for document in documents):
            raise KeyError("a member's interest")
        return ROUTE(self, documents)

    monkeypatch.setattr(Router, "stream", route)
    with filtering(bus_settings) as service:
        until(lambda: not service.why_not_ready())
        publish(bus, [GOOD[0], defective("raise"), GOOD[1]])
        settle(bus, service)
    assert routed(bus) == ids(GOOD[:2])
    assert reasons(bus)["raise"].endswith("raised KeyError")
    assert "Traceback" in caplog.text


@embedded_only
@pytest.mark.parametrize("kills", [isolation.ATTEMPTS - 1, 1000], ids=["some children", "every child"])
def test_children_that_are_killed_for_other_reasons_blame_nothing(
    bus, bus_settings, model_store, monkeypatch, tmp_path, kills
):
    parent, tally = os.getpid(), tmp_path / "kills"
    tally.touch()

    def route(self, documents):
        documents = list(documents)
        spared = kills < 1000 and documents[0].id == "probe"
        if os.getpid() != parent and not spared and len(tally.read_text()) < kills:
            tally.write_text(tally.read_text() + "x")
            os.kill(os.getpid(), signal.SIGKILL)
        return ROUTE(self, documents)

    monkeypatch.setattr(Router, "stream", route)
    publish(bus, GOOD[:1])
    with filtering(bus_settings) as service:
        settle(bus, service)
    assert len(tally.read_text()) == 2
    assert (routed(bus), reasons(bus)) == (ids(GOOD[:1]), {})


@embedded_only
def test_a_filter_that_waits_for_a_child_is_healthy_and_can_be_stopped(bus, bus_settings, model_store, monkeypatch):
    monkeypatch.setattr(Router, "stream", fragile_route)
    beats = []
    monkeypatch.setattr("streamfilter.runtime.Service.beat", lambda service: beats.append(service.why_not_ready()))
    publish(bus, [defective("sleep")])
    with filtering(bus_settings):
        until(lambda: beats.count(None) >= 2)
    assert (bus.group_lag(bus.topics.documents, GROUP), reasons(bus)) == ({0: 1}, {})


@embedded_only
def test_a_filter_stops_examining_a_batch_that_another_has_done(bus, bus_settings, model_store, monkeypatch):
    began = bus_settings.data_dir / "began"

    def route(self, documents):
        documents = list(documents)
        if documents[0].id == "sleep":
            began.touch()
        return fragile_route(self, documents)

    monkeypatch.setattr(Router, "stream", route)
    publish(bus, [defective("sleep")])
    with filtering(bus_settings.model_copy(update={"instance": "one"})):
        until(began.exists)
        with bus.worker(bus.topics.documents, group=GROUP, instance="one") as other:
            assert other.poll(5)
            assert other.commit([])
        publish(bus, GOOD[:1])
        until(lambda: routed(bus), 60)  # the child would sleep for 120 s
    assert reasons(bus) == {}


@embedded_only
def test_a_child_gives_the_same_bytes_as_the_filter_itself(bus, bus_settings, model_store):
    publish(bus, GOOD)
    with filtering(bus_settings) as service:
        settle(bus, service)
        publish(bus, GOOD)
        settle(bus, service)
    for topic in (bus.topics.notifications, bus.topics.routings):
        written = [(message.key, message.value) for message in read(bus, topic)]
        assert written[: len(written) // 2] == written[len(written) // 2 :] != []


@embedded_only
def test_preparing_the_offices_rules_does_not_count_towards_a_batchs_cpu_time(bus, small_model, monkeypatch):
    timers, add = [], RuleMatcher._add

    def noting_the_timer(*arguments):
        timers.append(signal.getitimer(signal.ITIMER_PROF)[0])
        add(*arguments)

    monkeypatch.setattr(RuleMatcher, "_add", noting_the_timer)
    isolating = isolation.IsolatingRouter(bus, Service("filter"), 120, outputs_of, set)
    worker = SimpleNamespace(redelivered=lambda: False)
    router, batch = Router(small_model), [Message("documents", 0, 0, "d", Document(id="d", title="Zinc").dump(), 0)]
    for mp_id in ("north", "south"):
        directory = Directory([Preferences(mp_id=mp_id, always_words=[f"zinc OR {mp_id}"])])
        router = router.refreshed(small_model, directory, router.today)
        assert mp_id in [one.key for one in isolating.route(router, batch, worker).outputs]
    assert timers == [0, 0]
