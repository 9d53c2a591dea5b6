"""Changes to the roster. Nothing here touches the bus."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable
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


def revised(entry: RosterEntry, **changes: object) -> RosterEntry:
    """The entry with other values, checked."""
    try:
        return RosterEntry.model_validate(entry.model_dump(exclude_unset=True) | changes)
    except ValidationError as error:
        raise RecordError(f"member {entry.id}: {describe(error)}") from None


def merge_rows(rows: Iterable[RosterEntry]) -> list[RosterEntry]:
    """Join the rows of a person who has one for each term or role. They sit from the first start to the last end."""
    people: dict[str, RosterEntry] = {}
    for row in rows:
        if earlier := people.get(row.id):
            joined: dict[str, Any] = {
                field: _union(getattr(earlier, field), getattr(row, field))
                for field in ("aliases", "roles", "interests")
            }
            if dated := [entry for entry in (earlier, row) if entry.start or entry.end]:
                joined["start"] = min((entry.start for entry in dated), key=lambda day: day or dt.date.min)
                joined["end"] = max((entry.end for entry in dated), key=lambda day: day or dt.date.max)
            row = revised(earlier, name=row.name or earlier.name, erased=row.erased or earlier.erased, **joined)
        people[row.id] = row
    return list(people.values())


def refusal(entry: RosterEntry, directory: Directory) -> str | None:
    """Why the entry cannot be stored, if it cannot."""
    if entry.erased:
        return "it is marked as erased, and only `streamfilter members erase` erases"
    if barred := directory.erased.intersection((entry.id, *entry.aliases)):
        return f"{min(barred)} was erased, and cannot be listed again"
    own = directory.ids_of(entry.id)
    for alias in entry.aliases:
        owner = directory.canonical(alias)
        if alias == own[0] != entry.id:
            return f"{entry.id} is already an alias of {alias}"
        if owner not in (alias, own[0]):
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
    after = Directory([*directory.roster.values(), *directory.preferences.values()])
    for row in merge_rows(rows):
        mentioned.add(row.id)
        entry = _updated(row, stored, complete) if (stored := directory.roster.get(row.id)) else row
        if entry == stored:
            unchanged += 1
        elif reason := refusal(entry, after):
            refused[row.id] = reason
        else:
            changed.append(entry)
            after.put(entry)
    listed = set(map(after.canonical, mentioned))
    others = [
        after.roster.get(mp_id) or RosterEntry(id=mp_id) for mp_id in after.people(speakers) if mp_id not in listed
    ]
    unlisted = [entry for entry in others if entry.absence(today) is None]
    if complete:
        end = today - dt.timedelta(days=1)
        changed += [revised(entry, start=entry.start and min(entry.start, end), end=end) for entry in unlisted]
    return ImportPlan(changed, unchanged, refused, [entry.id for entry in unlisted])


def _updated(row: RosterEntry, stored: RosterEntry, complete: bool) -> RosterEntry:
    # A row with a start and no end is someone who came back. A row with no dates at all says nothing about them.
    dated = complete or row.start or row.end
    return revised(
        row,
        name=row.name or stored.name,
        aliases=_union(stored.aliases, row.aliases),
        roles=row.roles or stored.roles,
        interests=row.interests or stored.interests,
        start=row.start if dated else stored.start,
        end=row.end if dated else stored.end,
    )


def _union(first: Iterable[object], second: Iterable[object]) -> tuple[object, ...]:
    return tuple(dict.fromkeys((*first, *second)))
