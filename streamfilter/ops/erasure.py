"""Removes a person from the topics and the inbox. Every step can be repeated, so an interrupted erasure is rerun."""

from collections.abc import Callable
from functools import partial
from typing import Any

import orjson

from streamfilter.bus.interface import Bus, Message, Outgoing
from streamfilter.errors import BusError, needs_extra
from streamfilter.events import RosterEntry
from streamfilter.members.directory import Directory, member_message, preferences_key, roster_key
from streamfilter.settings import Settings

_ROUNDS = 10


def bar(bus: Bus, directory: Directory, mp_id: str) -> tuple[str, ...]:
    """Leave only the person's ids on the members topic, marked as erased, which stops new data. Returns the ids."""
    ids, topic = directory.ids_of(mp_id), bus.topics.members
    keys = [*map(roster_key, ids[1:]), *map(preferences_key, ids)]
    marker = member_message(topic, RosterEntry(id=ids[0], aliases=ids[1:], erased=True))
    bus.publish([marker, *(Outgoing(topic, key, None) for key in keys)])
    return ids


def scrub(bus: Bus, ids: tuple[str, ...]) -> dict[str, int]:
    """Delete their speeches and feedback, and take them out of routings and authored documents. Returns the counts."""
    return {
        "interventions": _rewrite(bus, bus.topics.interventions, partial(_unless_theirs, ids)),
        "feedback": _rewrite(bus, bus.topics.feedback, partial(_unless_theirs, ids)),
        "authored": _rewrite(bus, bus.topics.authored, partial(_without_authors, ids)),
        "routings": _rewrite(bus, bus.topics.routings, partial(_without_them, ids)),
    }


def erase_inbox(settings: Settings, ids: tuple[str, ...]) -> int:
    """Delete their office from the inbox database. Returns the number of notifications that it had."""
    with needs_extra("web"):
        from streamfilter.inbox import offices
        from streamfilter.inbox.database import Database
    with Database(settings) as database:
        return sum(offices.erase(database, mp_id) for mp_id in ids)


def _rewrite(bus: Bus, topic: str, clean: Callable[[Message], bytes | None]) -> int:
    """Publish over each key whose latest value `clean` changes, while others may be writing too."""
    cleaned: set[str | None] = set()
    written: dict[str | None, bytes | None] = {}
    with bus.reader(topic) as reader:
        for _ in range(_ROUNDS):
            pending: dict[str | None, bytes | None] = {}
            for message in reader.drain():
                if message.key in written and written[message.key] == message.value:
                    del written[message.key]
                # A message that came in just before ours is newer than what we wrote over it, so it is put back.
                elif (value := clean(message)) != message.value or message.key in written:
                    pending[message.key] = value
                else:
                    pending.pop(message.key, None)
            if not pending:
                return len(cleaned)
            bus.publish(Outgoing(topic, key, value) for key, value in pending.items())
            cleaned.update(pending)
            written |= pending
    raise BusError(f"records about the member keep arriving on {topic}: stop their source, and erase again")


def _fields(message: Message) -> dict[str, Any]:
    """A message's JSON object, unvalidated: a record that the services refuse may still be about the person."""
    try:
        fields = orjson.loads(message.value or b"{}")
    except orjson.JSONDecodeError:
        return {}
    return fields if isinstance(fields, dict) else {}


def _unless_theirs(ids: tuple[str, ...], message: Message) -> bytes | None:
    return None if str(_fields(message).get("mp_id", "")).strip() in ids else message.value


def _without_authors(ids: tuple[str, ...], message: Message) -> bytes | None:
    """An authored document stays for its other authors, if it has any."""
    fields = _fields(message)
    authors = fields.get("authors")
    if not isinstance(authors, list) or (others := [mp_id for mp_id in authors if mp_id not in ids]) == authors:
        return message.value
    return orjson.dumps(fields | {"authors": others}) if others else None


def _without_them(ids: tuple[str, ...], message: Message) -> bytes | None:
    fields, changes = _fields(message), dict[str, object]()
    for name in ("scores", "notified", "authors"):
        named = fields.get(name)
        if isinstance(named, dict | list) and any(mp_id in named for mp_id in ids):
            others = [mp_id for mp_id in named if mp_id not in ids]
            changes[name] = {mp_id: named[mp_id] for mp_id in others} if isinstance(named, dict) else others
    return orjson.dumps({"routed_at": message.timestamp} | fields | changes) if changes else message.value
