"""A second process shares a backlog, and never changes what is written."""

import os
import time
from pathlib import Path

import pytest

from streamfilter.bus import Message, Topics
from streamfilter.bus.messages import MAX_MESSAGE_BYTES
from streamfilter.demo import parliament
from streamfilter.events import Document, Preferences, Routing
from streamfilter.filter import backlog
from streamfilter.filter.batch import outputs_of, route_batch
from streamfilter.filter.child import Limits
from streamfilter.members import Directory
from streamfilter.routing import Router
from tests.filter.harness import filtering, publish, read, settle, until

TOPICS = Topics.named("")
DOCUMENTS = parliament.documents(12)
PARENT = os.getpid()


def messages(*more):
    values = [*(document.dump() for document in DOCUMENTS), b"not JSON", *(document.dump() for document in more)]
    return [Message("documents", 0, offset, None, value, 0) for offset, value in enumerate(values)]


def ended(pid):
    return not Path(f"/proc/{pid}").exists()


@pytest.fixture
def forks(monkeypatch):
    """The ids of the children, as they start."""
    pids = []

    class Noted(backlog.Child):
        def __init__(self, *given):
            super().__init__(*given)
            pids.append(self._pid)

    monkeypatch.setattr(backlog, "Child", Noted)
    return pids


@pytest.fixture(autouse=True)
def every_batch_is_large(monkeypatch):
    monkeypatch.setattr(backlog, "WORTH_SHARING", 4 * backlog._MESSAGE_BYTES)
    monkeypatch.setattr(backlog, "cores", lambda: 2)


class Rig:
    def __init__(self, router):
        self.router, self.limit, self.withdrawn, self.in_child, self.here = router, MAX_MESSAGE_BYTES, set(), bool, []
        self.shared = backlog.BacklogRouter(TOPICS, lambda _: self.limit, self.write, Limits(60, 60))

    def write(self, topics, message, routed):
        if os.getpid() == PARENT:
            self.here.append(message.offset)
        else:
            self.in_child()
        return outputs_of(topics, message, routed)

    def route(self, batch):
        """Checks the result, and says whether the child's half was used."""
        self.here.clear()
        expected = route_batch(self.router, TOPICS, lambda _: self.limit, batch, withdrawn=self.withdrawn)
        found = self.shared.route(self.router, self.withdrawn, batch)
        assert (sorted(found.outputs), found.notified) == (sorted(expected.outputs), expected.notified)
        assert sorted(found.refused) == sorted(expected.refused)
        assert [one for one in found.outputs if one.key] == [one for one in expected.outputs if one.key]
        return len(self.here) < len(expected.notified)


@pytest.fixture
def rig(model_store):
    rig = Rig(Router(model_store.load()))
    yield rig
    rig.shared.close()


def test_the_second_large_batch_is_shared_and_a_small_one_ends_the_child(rig, forks):
    assert [rig.route(messages()) for _ in range(3)] == [False, True, True]
    assert list(map(ended, forks)) == [False]
    assert not rig.route(messages()[:1])
    assert list(map(ended, forks)) == [True]


def test_a_child_never_routes_with_old_preferences_or_withdrawals(rig):
    assert [rig.route(messages()) for _ in range(2)] == [False, True]
    rig.withdrawn.add(DOCUMENTS[-1].id)
    assert [rig.route(messages()) for _ in range(2)] == [False, True]
    rig.router = Router(rig.router.model, Directory([Preferences(mp_id="new", always_words=("the",))]))
    assert [rig.route(messages()) for _ in range(2)] == [False, True]


def test_a_limit_that_was_lowered_since_the_fork_holds(rig):
    batch = messages(Document(id="long", title="漢" * 9000))
    assert [rig.route(batch) for _ in range(2)] == [False, True]
    rig.limit = 20_000
    assert not rig.route(batch)


@pytest.mark.parametrize(
    "fault", [lambda: os._exit(1), lambda: 1 / 0, lambda: time.sleep(60)], ids=["exit", "raise", "hang"]
)
def test_what_a_child_fails_to_deliver_is_routed_here(rig, fault):
    rig.in_child = fault
    assert [rig.route(messages()) for _ in range(2)] == [False, False]
    rig.in_child = bool
    assert [rig.route(messages()) for _ in range(2)] == [False, True]


def test_a_childs_answer_to_a_failed_batch_is_not_taken_for_the_next(rig, monkeypatch):
    rig.route(messages())
    rig.route(messages())
    with monkeypatch.context() as patch:
        patch.setattr(backlog, "route_batch", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            rig.shared.route(rig.router, rig.withdrawn, messages())
    assert [rig.route(messages()[::-1]) for _ in range(2)] == [False, True]


def test_a_filter_shares_a_backlog_and_keeps_no_child_once_it_is_done(bus, bus_settings, model_store, forks):
    documents = [Document(id=str(number), title=DOCUMENTS[number % 12].title) for number in range(12_500)]
    publish(bus, documents)
    with filtering(bus_settings) as service:
        settle(bus, service)
        until(lambda: all(map(ended, forks)))
    assert forks
    routed = [routing.document_id for routing in read(bus, bus.topics.routings, Routing)]
    assert sorted(routed) == sorted(document.id for document in documents)
