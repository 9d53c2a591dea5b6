"""The types that all format readers share: the `Context` that they are given, and the `Row` that they yield."""

import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TextIO

from pydantic import ValidationError

from streamfilter.errors import RecordError
from streamfilter.events import Record, RosterEntry
from streamfilter.ingest.options import ReadOptions
from streamfilter.ingest.report import Report, wrong_encoding
from streamfilter.ingest.sources import Source

Fields = dict[str, Any]
Row = tuple[int | str, Fields]
"""A record before validation: its line number or other location in the file, and its fields."""


@dataclass
class Context:
    """What a format's reader needs besides its file: the record type asked for, the report and the options."""

    record: type[Record]
    report: Report
    options: ReadOptions
    people: dict[str, RosterEntry] = field(default_factory=dict)
    """From the lists of persons seen so far, by id and by alias."""
    lists_seen: set[object] = field(default_factory=set)

    def add_people(self, people: Iterable[Row]) -> None:
        """Remember a list of persons, for the transcripts beside it. Faults in it are for `members import` to name."""
        for _, fields in people:
            with suppress(ValidationError):
                person = RosterEntry.model_validate(fields)
                self.people.update(dict.fromkeys((person.id, *person.aliases), person))

    def text(self, source: Source, errors: str = "strict") -> TextIO:
        """The source as text, with its line ends untouched."""
        if not self.options.encoding and b"\0" in source.head[:64]:
            raise RecordError(wrong_encoding("utf-8", likely="utf-16"))
        return io.TextIOWrapper(source.stream, self.options.encoding or "utf-8-sig", errors, newline="")
