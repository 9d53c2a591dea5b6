"""subscribe, replay and dead-letters."""

import datetime as dt
import json
import time

import pytest

from streamfilter.bus import Message, Outgoing
from streamfilter.bus.dead_letters import dead_letter
from streamfilter.demo import parliament
from streamfilter.errors import RecordError, SettingsError
from streamfilter.events import Document, Notification, Preferences, Routing
from streamfilter.filter.replay import _Position, replay_documents
from streamfilter.members import member_message
from tests.filter.harness import command, filtering, publish, read, settle

embedded_only = pytest.mark.parametrize("bus_settings", ["embedded"], indirect=True)
FISH, FARM = parliament.documents(2)
AMENDED = FISH.model_copy(update={"text": FISH.text + " The cod quota is halved."})


def texts(bus, document_id):
    return [d.text for d in read(bus, bus.topics.documents, Document) if d.id == document_id]


def test_subscribe_drops_repeats_but_shows_a_return_to_an_earlier_version(bus, bus_settings, model_store):
    respaced = FISH.model_copy(update={"text": FISH.text.replace(" ", "\n ")})
    publish(bus, [FISH, FISH, respaced, FARM, AMENDED, FISH, FISH])
    bus.publish([Outgoing(bus.topics.notifications, "saltmarsh", b"not ours")])
    with filtering(bus_settings) as service:
        settle(bus, service)
    lines = command(bus_settings, "subscribe", "--mp", "saltmarsh", "--no-follow").stdout.splitlines()
    events = [Notification.parse(line.encode()) for line in lines]
    assert {event.subject for event in events} == {"saltmarsh"}
    first, second, third = (event.id for event in events if event.data.document_id == FISH.id)
    assert first == third != second


@embedded_only
def test_subscribe_prints_titles_as_text(bus, bus_settings, model_store):
    publish(bus, [FISH.model_copy(update={"title": "Cod \x1b[2J\nquota"})])
    with filtering(bus_settings) as service:
        settle(bus, service)
    shown = command(bus_settings, "subscribe", "--mp", "saltmarsh", "--no-follow", "--format", "text").stdout
    assert "Cod  [2J quota" in shown
    assert "because: " in shown
    assert command(bus_settings, "subscribe", "--no-follow", "--since", "2999-01-01").stdout == ""


def test_a_replay_for_one_member_reaches_them_alone_and_leaves_the_routing(bus, bus_settings, model_store):
    publish(bus, [FISH, AMENDED])
    with filtering(bus_settings) as service:
        settle(bus, service)
        before = len(read(bus, bus.topics.notifications))
        bus.publish([member_message(bus.topics.members, Preferences(mp_id="northgate", always_tags=FISH.tags))])
        assert (
            "Queued 1 document " in command(bus_settings, "replay", "--since", "2000-01-01", "--mp", "northgate").stdout
        )
        settle(bus, service)
    events = read(bus, bus.topics.notifications, Notification)
    last = read(bus, bus.topics.routings, Routing)[-1]
    assert len(events) == before + 1
    assert [event.data.fingerprint for event in events if event.subject == "northgate"] == [last.fingerprint]
    assert set(last.notified) == parliament.interested(FISH.id)


def test_a_replay_repeats_only_the_latest_version_whatever_its_key(bus):
    publish(bus, [FISH, FARM])
    time.sleep(0.01)
    bus.publish([Outgoing(bus.topics.documents, "another key", AMENDED.dump())])
    assert replay_documents(bus, 0).queued == 2
    assert sorted(texts(bus, FISH.id)) == [FISH.text, AMENDED.text, AMENDED.text]


@embedded_only
def test_an_amendment_that_slips_in_during_a_replay_ends_up_last(bus, monkeypatch):
    publish(bus, [FISH])
    real = bus.publish

    def amend_first(messages):
        monkeypatch.undo()
        publish(bus, [AMENDED])
        real(messages)

    monkeypatch.setattr(bus, "publish", amend_first)
    replay_documents(bus, 0)
    assert texts(bus, FISH.id) == [FISH.text, AMENDED.text, FISH.text, AMENDED.text]


@embedded_only
def test_one_replay_does_not_narrow_the_next_and_none_widens_the_publishers_audience(bus):
    publish(bus, [FISH, FARM.model_copy(update={"only_for": ("high-fell",)})])
    assert replay_documents(bus, 0, ["saltmarsh"]).queued == 1
    assert replay_documents(bus, 0).queued == 2
    audiences = [document.only_for for document in read(bus, bus.topics.documents, Document)[2:]]
    assert audiences == [("saltmarsh",), None, ("high-fell",)]


@embedded_only
def test_a_replay_starts_at_its_date_and_passes_over_bad_records(bus):
    publish(bus, [FISH])
    time.sleep(0.01)
    since = time.time()
    bus.publish([Outgoing(bus.topics.documents, "bad", b"{nope")])
    publish(bus, [Document(id=str(number), title="Cod") for number in range(1500)])
    assert replay_documents(bus, since, by_date=False).queued == 1500
    assert [message.key for message in read(bus, bus.topics.documents)].count(FISH.id) == 1


@embedded_only
def test_a_replay_goes_by_the_documents_own_date_and_says_what_that_left_out(bus, bus_settings):
    publish(bus, [Document(id="next-week", title="Cod", date="2999-01-01"), Document(id="early", title="Cod")])
    time.sleep(0.01)
    since = dt.datetime.now().isoformat()
    publish(bus, [Document(id="archive", title="Cod", date="1999-01-01"), Document(id="undated", title="Cod")])

    def replay(*flags):
        before = len(read(bus, bus.topics.documents))
        said = command(bus_settings, "replay", "--since", since, *flags).stdout
        return [message.key for message in read(bus, bus.topics.documents)[before:]], "Left out 1 " in said

    assert replay() == (["next-week", "undated"], True)
    assert replay("--by", "publication") == (["archive", "undated"], False)


def test_offsets_order_a_partition_and_the_clock_orders_the_rest():
    assert _Position(1.0, 0, 8).follows(_Position(2.0, 0, 7))
    assert _Position(2.0, 0, 1).follows(_Position(1.0, 1, 7))


@embedded_only
def test_replay_refuses_an_unknown_member_and_an_ambiguous_date(bus_settings, model_store):
    with pytest.raises(RecordError, match="no member 'saltmash'"):
        command(bus_settings, "replay", "--since", "2025-01-01", "--mp", "saltmash")
    assert "YYYY-MM-DD" in command(bus_settings, "replay", "--since", "01/02/2025").stderr


def test_dead_letters_are_listed_shown_and_replayed_once_if_they_can_now_be_read(bus, bus_settings):
    broken = b'{"id": "b", "text": "' + b"long " * 1000
    bus.publish([Outgoing(bus.topics.documents, "b", broken)])
    publish(bus, [FISH, FARM])
    # As if an earlier release had refused all three.
    bus.publish([dead_letter(bus.topics, message, "refused") for message in read(bus, bus.topics.documents)])
    publish(bus, [AMENDED])

    letters = map(json.loads, command(bus_settings, "dead-letters", "list", "--format", "jsonl").stdout.splitlines())
    source = {letter["key"]: "{topic}:{partition}:{offset}".format_map(letter) for letter in letters}
    table = command(bus_settings, "dead-letters", "list").stdout
    assert len([place for place in source.values() if place in table]) == 3
    assert command(bus_settings, "dead-letters", "show", source["b"]).stdout_bytes == broken + b"\n"

    said = command(bus_settings, "dead-letters", "replay").stdout
    assert f"{source['b']}: still unusable: Invalid JSON" in said
    assert f"{source[FARM.id]}: replayed" in said
    assert f"{source[FISH.id]}: already replayed, or replaced" in said
    assert "Replayed 0 of 1" in command(bus_settings, "dead-letters", "replay", source[FARM.id]).stdout
    assert sorted(m.key for m in read(bus, bus.topics.documents)) == sorted(["b", *[FISH.id, FARM.id] * 2])


@embedded_only
def test_a_backfills_dead_letter_is_replayed_as_a_backfill(bus, bus_settings):
    bus.publish([Outgoing(bus.topics.backfill, None, FISH.dump())])
    bus.publish([dead_letter(bus.topics, message, "refused") for message in read(bus, bus.topics.backfill)])
    assert "Replayed 1 of 1" in command(bus_settings, "dead-letters", "replay").stdout
    assert (len(read(bus, bus.topics.backfill)), read(bus, bus.topics.documents)) == (2, [])


@embedded_only
def test_a_dead_letter_outlives_its_source(bus, bus_settings):
    gone = Message(bus.topics.documents, 0, 77, None, b"\xff", 0)
    bus.publish([dead_letter(bus.topics, gone, "refused")])
    assert "has expired" in command(bus_settings, "dead-letters", "replay").stdout
    with pytest.raises(SettingsError, match="no dead letter"):
        command(bus_settings, "dead-letters", "show", "nowhere:0:1")
