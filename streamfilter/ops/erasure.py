"""Removes a person from the topics and the inbox. Every step can be repeated, so an interrupted erasure is rerun."""

from collections import defaultdict
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from typing import Any

import orjson

from streamfilter.bus.interface import Bus, Message, Outgoing
from streamfilter.errors import BusError, ModelError, RecordError, needs_extra
from streamfilter.events import RosterEntry
from streamfilter.members.directory import Directory, member_message, preferences_key, roster_key
from streamfilter.members.ids import advice, composed
from streamfilter.ops.system import has_inbox
from streamfilter.settings import Settings

_ROUNDS = 10
_LISTS = "scores", "notified", "authors"
"""The fields of a routing or an authored document that name members."""


def find(settings: Settings, bus: Bus, directory: Directory, mp_id: str) -> tuple[str, ...]:
    """All the person's ids: their aliases, and each in every Unicode form in use. An unknown id is refused."""
    in_use = _ids_in_use(settings, bus, directory)
    by_form = defaultdict(list)
    for known in sorted(in_use):
        by_form[composed(known)].append(known)
    if composed(mp_id) not in by_form:
        raise RecordError(
            f"nothing is stored under {mp_id!r}, so nobody was erased: {advice(mp_id, in_use - directory.erased)}"
        )
    ids = list(directory.ids_of(mp_id if mp_id in in_use else by_form[composed(mp_id)][0]))
    for known in ids:  # the list grows until nothing more is linked to it
        linked = (other for form in by_form[composed(known)] for other in directory.ids_of(form))
        ids += [other for other in dict.fromkeys(linked) if other not in ids]
    return tuple(ids)


def bar(bus: Bus, ids: tuple[str, ...]) -> None:
    """Leave only the person's ids on the members topic, marked as erased, which stops new data."""
    topic = bus.topics.members
    keys = [*map(roster_key, ids[1:]), *map(preferences_key, ids)]
    marker = member_message(topic, RosterEntry(id=ids[0], aliases=ids[1:], erased=True))
    bus.publish([marker, *(Outgoing(topic, key, None) for key in keys)])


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


def bar_again(settings: Settings, bus: Bus) -> frozenset[str]:
    """Mark those whom only the inbox database remembers as erased, as after losing the bus. Returns all erased ids."""
    if has_inbox(settings):
        from streamfilter.inbox import offices
        from streamfilter.inbox.database import Database

        with Database(settings) as database, database.reading() as connection:
            remembered = offices.erased_ids(connection)
        for mp_id in sorted(remembered - Directory.read(bus).erased):
            bar(bus, (mp_id,))
    return Directory.read(bus).erased


def is_about(ids: Container[str], key: str | None, value: bytes) -> bool:
    """Whether a record is the speech, mark, preferences or roster entry of one of these people."""
    fields = _fields(value)
    return _owner(fields) in ids or (key == roster_key(listed := str(fields.get("id"))) and listed in ids)


def _ids_in_use(settings: Settings, bus: Bus, directory: Directory) -> set[str]:
    """Every member id in the places that an erasure reaches."""
    from streamfilter.model.store import ModelStore

    found = {known for mp_id in (*directory.roster, *directory.preferences) for known in directory.ids_of(mp_id)}
    for topic in (bus.topics.interventions, bus.topics.feedback, bus.topics.authored, bus.topics.routings):
        with bus.reader(topic) as reader:
            for fields in (_fields(message.value) for message in reader.drain()):
                lists = (named for name in _LISTS if isinstance(named := fields.get(name), dict | list))
                found.update([_owner(fields)], *(map(str, named) for named in lists))
    store = ModelStore(settings.models_location)
    for version in store.versions():
        with suppress(ModelError):  # the erasure deletes a damaged bundle
            found.update(member.id for member in store.describe(version).members)
    if has_inbox(settings):
        from streamfilter.inbox import offices
        from streamfilter.inbox.database import Database

        with Database(settings) as database, database.reading() as connection:
            found |= offices.stored_ids(connection)
    return found - {""}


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


def _fields(value: bytes | None) -> dict[str, Any]:
    """A message's JSON object, unvalidated: a record that the services refuse may still be about the person."""
    try:
        fields = orjson.loads(value or b"{}")
    except orjson.JSONDecodeError:
        return {}
    return fields if isinstance(fields, dict) else {}


def _owner(fields: dict[str, Any]) -> str:
    return str(fields.get("mp_id", "")).strip()


def _unless_theirs(ids: tuple[str, ...], message: Message) -> bytes | None:
    return None if _owner(_fields(message.value)) in ids else message.value


def _without_authors(ids: tuple[str, ...], message: Message) -> bytes | None:
    """An authored document stays for its other authors, if it has any."""
    fields = _fields(message.value)
    authors = fields.get("authors")
    if not isinstance(authors, list) or (others := [mp_id for mp_id in authors if mp_id not in ids]) == authors:
        return message.value
    return orjson.dumps(fields | {"authors": others}) if others else None


def _without_them(ids: tuple[str, ...], message: Message) -> bytes | None:
    fields, changes = _fields(message.value), dict[str, object]()
    for name in _LISTS:
        named = fields.get(name)
        if isinstance(named, dict | list) and any(mp_id in named for mp_id in ids):
            others = [mp_id for mp_id in named if mp_id not in ids]
            changes[name] = {mp_id: named[mp_id] for mp_id in others} if isinstance(named, dict) else others
    return orjson.dumps({"routed_at": message.timestamp} | fields | changes) if changes else message.value
