"""People and their memberships, gathered from lists of persons and turned into roster entries."""

import calendar
import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from streamfilter.ingest.report import Report

Kind = Literal["seat", "government", "chair", "guest", "party", "group", "committee", "constituency", "other"]
"""What a membership is. A `group` is the party inside parliament, and stands in where no party is given."""
COMMITTEE = re.compile(r"committee|commiss|comis|comit[eé]|ausschuss|kommiss|utskott|udvalg", re.IGNORECASE)
DATES_SWAPPED = "a seat or post ends before it starts, so its dates were swapped"
_ROLES = ("government", "chair", "guest")


class Term(NamedTuple):
    """The first and last day of a membership. None leaves that side open."""

    start: dt.date | None = None
    end: dt.date | None = None

    @classmethod
    def of(cls, start: str | None, end: str | None) -> Self:
        """A term from ISO dates, which may stop at the year or the month."""
        return cls(_day(start, last=False), _day(end, last=True))


def _day(text: str | None, *, last: bool) -> dt.date | None:
    match = re.match(r"(\d{4})(?:-(\d\d))?(?:-(\d\d))?", text or "")
    with suppress(ValueError):
        if match and match[1] != "9999":
            year, month = int(match[1]), int(match[2] or 0) or (12 if last else 1)
            return dt.date(year, month, int(match[3] or 0) or (calendar.monthrange(year, month)[1] if last else 1))
    return None


@dataclass
class Person:
    """Someone in a list of persons."""

    place: str
    id: str
    name: str | None
    aliases: list[str] = field(default_factory=list)
    emails: list[str] = field(default_factory=list)
    interests: list[str] = field(default_factory=list)
    former: bool = False
    """The list says that they no longer sit, but not since when."""
    provisional: bool = False
    """Known only by a seat's id, and dropped if that turns out to be somebody's alias."""


@dataclass
class Membership:
    """A seat, a post, or a place in a party or a committee."""

    kind: Kind
    term: Term
    name: str = ""
    """Of the party, committee or constituency."""
    organisation: str = ""
    """An id. If `People.organisations` has it, that gives the kind and the name."""
    clipped: bool = False
    """It comes from a corpus, which may end it where the corpus ends."""


class Organisation(NamedTuple):
    """A chamber, government, party, committee or constituency."""

    kind: Kind
    name: str
    dissolved: dt.date | None = None
    """The end of a chamber's last term, if it has ended."""


class People:
    """Collects from any number of files, in any order: seats, names and organisations often come apart."""

    def __init__(self) -> None:
        self.persons: dict[str, Person] = {}
        self.memberships: defaultdict[str, list[Membership]] = defaultdict(list)
        """By a person's id or alias."""
        self.organisations: dict[str, Organisation] = {}
        self.corpus_end: dt.date | None = None

    def add(self, person: Person) -> None:
        """Add a person, or add to what is known of them."""
        if (known := self.persons.setdefault(person.id, person)) is not person:
            known.name = person.name or known.name
            known.aliases += person.aliases
            known.emails += person.emails
            known.interests += person.interests

    def entries(self, report: Report, *, everyone: bool = False) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each person's place and roster fields. Where seats are listed, those who never sat need `everyone`."""
        owned = {alias for person in self.persons.values() for alias in person.aliases if alias != person.id}
        persons = [p for p in self.persons.values() if not (p.provisional and p.id in owned)]
        held = {person.id: list(self._memberships_of(person, report)) for person in persons}
        every = [membership for memberships in held.values() for membership in memberships]
        self._reopen(every, report)
        latest = max((membership.term.start or dt.date.min for membership in every), default=dt.date.min)
        with_seats = {_file(person) for person in persons if any(m.kind == "seat" for m in held[person.id])}
        current = any(person.aliases and not person.former for person in persons)
        for person in persons:
            offices = [m.term for m in held[person.id] if m.kind == "seat" or (m.kind == "government" and m.clipped)]
            posts = any(m.kind == "government" for m in held[person.id])
            if person.former and not offices and not everyone and current:
                report.note("left off the roster, since they no longer sit and no list says since when", person.id)
            elif everyone or offices or posts or person.aliases or _file(person) not in with_seats:
                yield person.place, _fields(person, held[person.id], offices, latest)
            else:
                report.note("left off the roster, since the list gives them no seat or post", person.id)

    def _memberships_of(self, person: Person, report: Report) -> Iterator[Membership]:
        for known in dict.fromkeys((person.id, *(alias for alias in person.aliases if not self._is_person(alias)))):
            for listed in self.memberships.get(known, ()):
                membership, (start, end) = replace(listed), listed.term
                if organisation := self.organisations.get(listed.organisation):
                    membership.name = organisation.name or listed.name
                    membership.kind = listed.kind if listed.kind in _ROLES else organisation.kind
                if start and end and end < start:
                    report.note(DATES_SWAPPED, person.id)
                    membership.term = Term(end, start)
                yield membership

    def _is_person(self, identifier: str) -> bool:
        return identifier in self.persons and not self.persons[identifier].provisional

    def _reopen(self, memberships: list[Membership], report: Report) -> None:
        """Remove the end dates that only mark where a corpus ends."""
        chambers: defaultdict[str, list[Membership]] = defaultdict(list)
        for membership in memberships:
            if membership.clipped and membership.kind == "seat" and any(membership.term):
                chambers[membership.organisation].append(membership)
        lasts = []
        for chamber, seats in chambers.items():
            ends = [seat.term.end for seat in seats if seat.term.end]
            if not (first := self._first_clipped_end(chamber, ends, open_seats=len(seats) - len(ends))):
                continue
            lasts.append(max(ends))
            for seat in seats:
                if seat.term.end and seat.term.end >= first:
                    seat.term = Term(seat.term.start)
            report.note("seats that end with the corpus count as still held", f"{chamber}, from {first}")
        for membership in memberships if lasts else ():
            if membership.clipped and membership.kind != "seat" and (membership.term.end or dt.date.min) >= max(lasts):
                membership.term = Term(membership.term.start)

    def _first_clipped_end(self, chamber: str, ends: list[dt.date], open_seats: int) -> dt.date | None:
        """The day from which a chamber's end dates are the corpus's and not the members'. None if they are real."""
        if not ends:
            return None
        last = max(ends)
        recent = [end for end in ends if (last - end).days < 365]
        # Some corpora end each seat at its holder's last speech, which spreads the dates over many months.
        spread = len(recent) >= 20 and recent.count(last) < len(recent) / 2
        clipped = recent if spread else [last] * recent.count(last)
        dissolved = chamber in self.organisations and self.organisations[chamber].dissolved
        if len(clipped) <= max(2 * open_seats, 0 if self.corpus_end else 1) or (dissolved and dissolved <= last):
            return None
        return None if self.corpus_end and (self.corpus_end - last).days > 31 else min(clipped)


def _file(person: Person) -> str:
    return re.sub(r"(:|, person )\d+$", "", person.place)


def _fields(person: Person, held: list[Membership], offices: list[Term], latest: dt.date) -> dict[str, Any]:
    """`latest` is the last day on which anything in the lists starts, which stands for the day they were made."""
    dated = [term for term in offices if any(term)]
    start = min((term.start for term in dated), key=lambda day: day or dt.date.min, default=None)
    end = max((term.end for term in dated), key=lambda day: day or dt.date.max, default=None)
    now = min(end or latest, latest)
    roles = [m for m in held if m.kind in _ROLES]
    # An undated post beside dated ones repeats them, and does not make a minister for life.
    roles = [m for m in roles if any(m.term)] or roles
    parties = [m for m in held if m.kind == "party"]
    return {
        "id": person.id,
        "name": person.name,
        "party": _newest([*parties, *(m for m in held if m.kind == "group")]),
        "constituency": _newest(m for m in held if m.kind == "constituency"),
        "committees": _unique(m.name for m in held if m.kind == "committee" and (m.term.end or now) >= now),
        "emails": _unique(person.emails),
        "aliases": _unique(person.aliases),
        "interests": _unique(person.interests),
        "roles": [{"role": role, **term._asdict()} for role, term in dict.fromkeys((m.kind, m.term) for m in roles)],
        "start": start,
        "end": end,
    }


def _newest(memberships: Iterable[Membership]) -> str | None:
    def order(m: Membership) -> tuple[dt.date, bool, dt.date]:
        return m.term.end or dt.date.max, m.kind != "group", m.term.start or dt.date.min

    named = sorted((m for m in memberships if m.name), key=order)
    return named[-1].name if named else None


def _unique(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))
