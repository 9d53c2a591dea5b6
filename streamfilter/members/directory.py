"""The state of the members topic: the roster, each office's preferences, and the committees' tags."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import Self

from streamfilter.bus.interface import Bus, Message, Outgoing
from streamfilter.errors import RecordError
from streamfilter.events import CommitteeTags, Preferences, RosterEntry
from streamfilter.members.ids import IdSet, advice, composed, forms

logger = logging.getLogger(__name__)

_Stored = RosterEntry | Preferences | CommitteeTags
_KINDS: dict[str, type[_Stored]] = {"roster": RosterEntry, "preferences": Preferences, "committee": CommitteeTags}


def roster_key(mp_id: str) -> str:
    """The key of a member's roster entry."""
    return f"roster/{mp_id}"


def preferences_key(mp_id: str) -> str:
    """The key of an office's preferences."""
    return f"preferences/{mp_id}"


def member_message(topic: str, record: _Stored) -> Outgoing:
    """The message that stores a record on the members topic."""
    return Outgoing(topic, _key(record), record.dump())


def _key(record: _Stored) -> str:
    if isinstance(record, CommitteeTags):
        return f"committee/{record.committee}"
    return roster_key(record.id) if isinstance(record, RosterEntry) else preferences_key(record.mp_id)


class Directory:
    """The roster and the offices' preferences, looked up by any of a member's ids.

    It says nothing about a member whom it does not list, so a partial roster takes nobody's alerts away.
    """

    def __init__(self, records: Iterable[_Stored] = ()) -> None:
        self.roster: dict[str, RosterEntry] = {}
        self.preferences: dict[str, Preferences] = {}
        self.ties: dict[str, CommitteeTags] = {}
        """The tags that are tied to each committee."""
        self.revision = 0
        """Rises with every change."""
        for record in records:
            self.put(record)

    @classmethod
    def read(cls, bus: Bus) -> Self:
        """The members topic as it is now."""
        directory = cls()
        with bus.reader(bus.topics.members) as reader:
            for message in reader.drain():
                directory.apply(message)
        return directory

    def copy(self) -> Self:
        """One that later changes to this leave alone. Aliases are not worked out again."""
        _ = self._aliases, self.erased
        other = copy(self)
        other.roster, other.preferences, other.ties = self.roster.copy(), self.preferences.copy(), self.ties.copy()
        return other

    def put(self, record: _Stored) -> None:
        """Add or replace a record."""
        if isinstance(record, RosterEntry):
            self.roster[record.id] = record
        elif isinstance(record, CommitteeTags):
            self.ties[record.committee] = record
        else:
            self.preferences[record.mp_id] = record
        self._changed(roster=isinstance(record, RosterEntry))

    def apply(self, message: Message) -> bool:
        """Take in a message, and say whether it changed anything. A bad one is logged, and the last good one stands."""
        try:
            record = _parse(message)
        except RecordError as error:
            logger.warning("skipped %s[%d] offset %d: %s", message.topic, message.partition, message.offset, error)
            return False
        kind, _, mp_id = (message.key or "").partition("/")
        records = self.roster if kind == "roster" else self.ties if kind == "committee" else self.preferences
        if records.get(mp_id) == record:
            return False
        if record is None:
            del records[mp_id]
            self._changed(roster=kind == "roster")
        else:
            self.put(record)
        return True

    def canonical(self, mp_id: str) -> str:
        """The id under which the person is notified."""
        return self._canonical.get(mp_id, mp_id)

    def ids_of(self, mp_id: str) -> tuple[str, ...]:
        """All the person's ids, the canonical one first."""
        person = self.canonical(mp_id)
        return (person, *self._aliases.get(person, ()))

    def entry(self, mp_id: str) -> RosterEntry | None:
        """The person's roster entry, by any of their ids."""
        return self.roster.get(self.canonical(mp_id))

    def preferences_of(self, mp_id: str) -> Preferences:
        """The office's choices, or the defaults. Choices made under an id that later became an alias still count."""
        saved = (self.preferences[known] for known in self.ids_of(mp_id) if known in self.preferences)
        return next(saved, None) or Preferences.model_construct(mp_id=self.canonical(mp_id))

    def interests_of(self, mp_id: str) -> tuple[str, ...]:
        """The interests declared by the office and on the roster."""
        listed = [
            phrase for known in self.ids_of(mp_id) if known in self.roster for phrase in self.roster[known].interests
        ]
        return tuple(dict.fromkeys([*self.preferences_of(mp_id).interests, *listed]))

    def people(self, others: Iterable[str] = ()) -> list[str]:
        """The sorted canonical ids of everyone here and in `others`, except the erased."""
        found = set(map(self.canonical, (*self.roster, *self.preferences, *others)))
        return sorted(mp_id for mp_id in found if mp_id not in self.erased)

    def known(self, mp_id: str, others: Iterable[str] = ()) -> str:
        """The canonical id of someone here or in `others`. For any other id, `RecordError` names the nearest."""
        if (person := self.canonical(mp_id)) in self.roster and person not in self.erased:
            return person
        if person in (people := self.people(others)):
            return person
        if written_otherwise := [known for known in people if composed(known) == composed(mp_id)]:
            return written_otherwise[0]
        if mp_id in self.erased:
            raise RecordError(f"member {mp_id} was erased")
        raise RecordError(f"there is no member {mp_id!r}: {advice(mp_id, people)}")

    @cached_property
    def erased(self) -> frozenset[str]:
        """Every id, aliases included, of everyone who was erased, in any Unicode form."""
        ids = (known for entry in self.roster.values() if entry.erased for known in self.ids_of(entry.id))
        return IdSet(form for known in ids for form in forms(known))

    def _changed(self, *, roster: bool) -> None:
        self.revision += 1
        for cached in ("_canonical", "_aliases", "erased") if roster else ():
            self.__dict__.pop(cached, None)

    @cached_property
    def _canonical(self) -> dict[str, str]:
        # Sorted, so that filters agree on a contested alias in whatever order they read the entries. An erasure wins.
        entries = sorted(self.roster.values(), key=lambda entry: (entry.erased, entry.id))
        owners = {alias: entry.id for entry in entries for alias in entry.aliases if alias != entry.id}
        # Another Unicode form of an id is the same person's, unless the roster lists it apart.
        listed = {*self.roster, *owners}
        owners |= {form: known for known in sorted(listed) for form in forms(known) - listed}
        canonical = {}
        for alias in owners:
            chain = [alias]
            while (owner := owners.get(chain[-1])) is not None and owner not in chain:
                chain.append(owner)
            canonical[alias] = chain[-1] if owner is None else min(chain[chain.index(owner) :])
        return canonical

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        aliases = defaultdict(list)
        for alias, person in sorted(self._canonical.items()):
            if alias != person:
                aliases[person].append(alias)
        return aliases


def _parse(message: Message) -> _Stored | None:
    kind = (message.key or "").partition("/")[0]
    if kind not in _KINDS:
        raise RecordError("the key must be roster/ID, preferences/ID or committee/NAME")
    if message.value is None:
        return None
    record = _KINDS[kind].parse(message.value)
    if _key(record) != message.key:
        raise RecordError("the key and the record name different members")
    if isinstance(record, Preferences) and "syntax" not in record.model_fields_set:
        from streamfilter.members.old_rules import upgraded  # the text package is slow to import

        return upgraded(record)
    return record
