"""Telling apart members who share a name, in sources that give no ids."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable

from streamfilter.ingest.strings import slug

Sighting = tuple[str, str, dt.date | None]
"""A member's id, their constituency and the day of a speech."""
_SAME_PERIOD = dt.timedelta(days=30)
"""Less than an election takes. A name heard for two seats within this time is two people's: nobody moved."""
_MOST_SEATS = 50


class Namesakes:
    """The first to bear a name has the id made from it. A namesake's id also has their constituency."""

    def __init__(self, published: Callable[[], Iterable[Sighting]] = tuple) -> None:
        self._published: Callable[[], Iterable[Sighting]] | None = published
        self._days: defaultdict[str, dict[str, dt.date | None]] = defaultdict(dict)
        """For each name, its seats in the order in which they came, and when each was last heard."""
        self._apart: set[tuple[str, str]] = set()
        self._latest: dict[str, str] = {}

    def id_of(self, name: str, constituency: str | None, day: dt.date | None) -> str:
        """The id for `name`, itself an id. Without a constituency, it is whoever last spoke under that name."""
        if not (seat := slug(constituency or "")[:100]):
            return self._latest.get(name, name)
        self._load()
        seats = self._days[name]
        if seat in seats or len(seats) < _MOST_SEATS:
            seats[seat] = day
        together = [
            other
            for other, heard in seats.items()
            if (name, other) not in self._apart and (not day or not heard or abs(day - heard) <= _SAME_PERIOD)
        ]
        if seat in together:
            self._apart.update((name, other) for other in together[1:])
        self._latest[name] = f"{name}-{seat}" if (name, seat) in self._apart else name
        return self._latest[name]

    def _load(self) -> None:
        published, self._published = self._published, None
        for mp_id, constituency, day in published() if published else ():
            seat = slug(constituency)[:100]
            name = mp_id.removesuffix(f"-{seat}")
            self._days[name][seat] = day
            if name != mp_id:
                self._apart.add((name, seat))
