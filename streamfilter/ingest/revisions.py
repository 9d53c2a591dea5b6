"""Chooses the newest version of a sitting's transcript, when the input holds several.

A revision is `ORDER` or `ORDER+HASH`. Speeches with the very same revision belong together. Otherwise the higher
order wins, and of two with one order, the one that came last.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.report import Report
from streamfilter.ingest.sources import Source
from streamfilter.ingest.spool import Spool


def order_of(revision: str | None) -> list[tuple[int, str]]:
    """A sort key for revisions, which puts 2.9 before 2.10, and z before aa."""
    parts = re.findall(r"\d+|[^\W\d_]+", (revision or "").partition("+")[0].lower())
    return [(len(bare), bare) for bare in (part.lstrip("0") for part in parts)]


def superseded(sitting: str, revision: str | None, newer: str | None) -> str:
    """The reason for leaving a version out."""
    old, new = ((value or "").partition("+")[0] for value in (revision, newer))
    if old == new:
        return f"a later file holds the same sitting, {sitting}"
    return f"revision {old or 'none'} of {sitting} is superseded by revision {new}"


@dataclass
class _Run:
    """Consecutive speeches of one version in one file."""

    place: str
    span: range
    sitting: str | None
    revision: str | None
    whole: bool


class SittingVersions:
    """Holds speeches back until every file has been seen, then gives those of each sitting's last version."""

    def __init__(self, spool: Spool, context: Context) -> None:
        self._spool, self._context = spool, context
        self._runs: list[_Run] = []

    def add_transcript(self, rows: Iterable[Row], source: Source) -> None:
        """Take whole sittings. If the file fails half way, none of it is kept: half must not replace a whole."""
        runs = []
        for (sitting, order), speeches in groupby(rows, lambda row: (row[1]["sitting"], row[1].get("revision"))):
            content = hashlib.sha256()
            span = self._spool.write(_hashed(speeches, content))
            runs.append(_Run(source.place, span, sitting, f"{order or ''}+{content.hexdigest()[:12]}", whole=True))
        self._runs += runs

    def add_records(self, rows: Iterable[Row], source: Source) -> Iterator[Row]:
        """Take records that may name a sitting and a revision. Until one does, they pass straight through."""
        for (sitting, revision), speeches in groupby(rows, _version):
            if sitting is None and not self._runs:
                yield from speeches
                continue
            for row in speeches:
                span = self._spool.write([row])
                last = self._runs[-1] if self._runs else None
                same = last and (last.place, last.sitting, last.revision) == (source.place, sitting, revision)
                if last and same and last.span.stop == span.start:
                    last.span = range(last.span.start, span.stop)
                else:
                    self._runs.append(_Run(source.place, span, sitting, revision, whole=False))

    def newest(self) -> Iterator[tuple[str, Iterator[Row]]]:
        """The speeches of each sitting's newest version, with their file, in the order in which they came."""
        last: dict[str | None, _Run] = {}
        for run in self._runs:
            if run.sitting not in last or order_of(run.revision) >= order_of(last[run.sitting].revision):
                last[run.sitting] = run
        people: dict[str, Fields] = {}
        for _, person in self._context.people.entries(Report(), everyone=True):
            people.update(dict.fromkeys((person["id"], *person["aliases"]), person))
        for run in self._runs:
            winner = last[run.sitting]
            if run.sitting is None or run is winner or (run.revision == winner.revision and not winner.whole):
                yield run.place, self._speeches(run, people)
            else:
                self._context.report.skip(run.place, superseded(run.sitting, run.revision, winner.revision))

    def _speeches(self, run: _Run, people: dict[str, Fields]) -> Iterator[Row]:
        for location, fields in self._spool.read(run.span):
            if run.whole:
                fields["revision"] = run.revision
                if person := people.get(fields["mp_id"]):
                    _add_person(fields, person)
            yield location, fields


def _add_person(speech: Fields, person: Fields) -> None:
    """Take the speaker's id, name and role from a list of persons, which an archive may hold after the sittings."""
    speech["mp_id"], speech["mp_name"] = person["id"], person["name"] or speech.get("mp_name")
    if (day := speech.get("date")) and speech["role"] == "member":
        held = (role["role"] for role in person["roles"] if (role["start"] or day) <= day <= (role["end"] or day))
        speech["role"] = "government" if "government" in held else "member"


def _hashed(speeches: Iterable[Row], content: "hashlib._Hash") -> Iterator[Row]:
    for row in speeches:
        content.update(f"{row[1]['id']}\0{row[1]['mp_id']}\0".encode())
        yield row


def _version(row: Row) -> tuple[str | None, str | None]:
    sitting, revision = row[1].get("sitting"), row[1].get("revision")
    return (str(sitting), str(revision)) if sitting and revision is not None else (None, None)
