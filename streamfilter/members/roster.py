"""Changes to the roster. Nothing here touches the bus."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pydantic import ValidationError

from streamfilter.errors import RecordError, describe
from streamfilter.events import RosterEntry
from streamfilter.members.directory import Directory
from streamfilter.text.analysis import fold


class ImportPlan(NamedTuple):
    """What importing a file would do."""

    changed: list[RosterEntry]
    unchanged: int
    refused: dict[str, str]
    """The reason for each id that was refused."""
    unlisted: list[str]
    """Those who are being served, and whom the file does not mention."""
    served: int
    """How many are being served before the import."""
    stopped: list[str]
    """Those of them whose alerts it would stop."""


def revised(entry: RosterEntry, **changes: object) -> RosterEntry:
    """The entry with other values, checked."""
    try:
        return RosterEntry.model_validate(entry.model_dump(exclude_unset=True) | changes)
    except ValidationError as error:
        raise RecordError(f"member {entry.id}: {describe(error)}") from None


def merge_rows(rows: Iterable[RosterEntry]) -> list[RosterEntry]:
    """Join the rows of a person who has one for each term or role. They sit from the first start to the last end."""
    people: defaultdict[str, list[RosterEntry]] = defaultdict(list)
    for row in rows:
        people[row.id].append(row)
    return [_joined(own) if len(own) > 1 else own[0] for own in people.values()]


def _joined(rows: list[RosterEntry]) -> RosterEntry:
    """The name, party and constituency are the latest term's. Committees of earlier terms are left out."""
    joined: dict[str, Any] = {
        field: _union(*(getattr(row, field) for row in rows)) for field in ("aliases", "roles", "interests", "emails")
    }
    if dated := [row for row in rows if row.start or row.end]:
        joined["start"] = min((row.start for row in dated), key=lambda day: day or dt.date.min)
        joined["end"] = max((row.end for row in dated), key=lambda day: day or dt.date.max)
    newest_first = sorted(rows, key=lambda row: (row.end or dt.date.max, row.start or dt.date.min))[::-1]
    for field in ("name", "party", "constituency"):
        joined[field] = next(filter(None, (getattr(row, field) for row in newest_first)), None)
    latest = max(row.start or dt.date.min for row in rows)
    joined["committees"] = _union(*(row.committees for row in rows if (row.end or latest) >= latest))
    return revised(rows[0], erased=any(row.erased for row in rows), **joined)


def refusal(entry: RosterEntry, directory: Directory, canonical: Callable[[str], str] | None = None) -> str | None:
    """Why the entry cannot be stored, if it cannot. `canonical` may know of aliases that the directory does not."""
    canonical = canonical or directory.canonical
    if entry.erased:
        return "it is marked as erased, and only `streamfilter members erase` erases"
    if barred := [known for known in (entry.id, *entry.aliases) if known in directory.erased]:
        return f"{min(barred)} was erased, and cannot be listed again"
    person = canonical(entry.id)
    for alias in entry.aliases:
        if alias == person != entry.id:
            return f"{entry.id} is already an alias of {alias}"
        if (owner := canonical(alias)) not in (alias, person):
            return f"{alias} is already an alias of {owner}"
    return None


def lookalikes(directory: Directory, speakers: Iterable[str]) -> list[list[str]]:
    """Groups of people, at least one on the roster, whose ids differ only in letter case, accents or punctuation."""
    groups: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for mp_id in directory.people(speakers):
        groups[tuple(re.findall(r"[^\s.,;:_/-]+", fold(mp_id)))].append(mp_id)
    return [ids for ids in groups.values() if len(ids) > 1 and any(map(directory.entry, ids))]


def plan_import(
    rows: Iterable[RosterEntry], directory: Directory, speakers: Iterable[str], today: dt.date, *, complete: bool
) -> ImportPlan:
    """Work out how a file changes the roster. What a row leaves out is kept, so that an import does not undo edits.

    A `complete` file lists the whole parliament: the other `speakers` and entries end the day before `today`.
    """
    changed, unchanged, refused, mentioned = [], 0, {}, set()
    owners: dict[str, str] = {}  # the aliases added so far: a `Directory` would work them all out again for each row

    def canonical(mp_id: str) -> str:
        person = directory.canonical(mp_id)
        while person in owners:
            owners[person] = person = owners.get(owners[person], owners[person])
        return person

    for row in merge_rows(rows):
        mentioned.add(row.id)
        entry = _updated(row, stored, complete) if (stored := directory.roster.get(row.id)) else row
        if entry == stored:
            unchanged += 1
        elif reason := refusal(entry, directory, canonical):
            refused[row.id] = reason
        else:
            changed.append(entry)
            person = canonical(entry.id)
            owners.update({alias: person for alias in entry.aliases if canonical(alias) != person})
    after = Directory([*directory.roster.values(), *directory.preferences.values(), *changed])
    speakers = list(speakers)
    listed = set(map(after.canonical, mentioned))
    unlisted = [entry for entry in _served(after, speakers, today) if entry.id not in listed]
    if complete:
        end = today - dt.timedelta(days=1)
        changed += [revised(entry, start=entry.start and min(entry.start, end), end=end) for entry in unlisted]
    left_out = [entry.id for entry in unlisted]
    still = {entry.id for entry in _served(after, speakers, today)}.difference(left_out if complete else ())
    before = [entry.id for entry in _served(directory, speakers, today)]
    stopped = [mp_id for mp_id in before if after.canonical(mp_id) not in still]
    return ImportPlan(changed, unchanged, refused, left_out, len(before), stopped)


def _served(directory: Directory, speakers: Iterable[str], today: dt.date) -> list[RosterEntry]:
    everyone = (directory.roster.get(mp_id) or RosterEntry(id=mp_id) for mp_id in directory.people(speakers))
    return [entry for entry in everyone if entry.absence(today) is None]


def _updated(row: RosterEntry, stored: RosterEntry, complete: bool) -> RosterEntry:
    # A row with a start and no end is someone who came back. A row with no dates at all says nothing about them.
    dated = complete or row.start or row.end
    kept = ("name", "party", "constituency", "committees", "emails", "roles", "interests")
    return revised(
        row,
        **{field: getattr(row, field) or getattr(stored, field) for field in kept},
        aliases=_union(stored.aliases, row.aliases),
        start=row.start if dated else stored.start,
        end=row.end if dated else stored.end,
    )


def _union(*lists: Iterable[object]) -> tuple[object, ...]:
    return tuple(dict.fromkeys(value for values in lists for value in values))
