"""The types that all format readers share: the `Context` that they are given, and the `Row` that they yield."""

import io
from dataclasses import dataclass, field
from typing import Any, TextIO

from streamfilter.errors import RecordError
from streamfilter.events import Record
from streamfilter.ingest.namesakes import Namesakes
from streamfilter.ingest.options import ReadOptions
from streamfilter.ingest.people import People
from streamfilter.ingest.report import Report, wrong_encoding
from streamfilter.ingest.sources import Source

READING = 2
"""For `Document.reading`. Release 0.1.0 set none, and what it published is compared through `released_text`."""
Fields = dict[str, Any]
Row = tuple[int | str, Fields]
"""A record before validation: its line number or other location in the file, and its fields."""


@dataclass
class Context:
    """What a format's reader needs besides its file: the record type asked for, the report and the options."""

    record: type[Record]
    report: Report
    options: ReadOptions
    people: People = field(default_factory=People)
    """From the lists of persons seen so far."""
    namesakes: Namesakes = field(default_factory=Namesakes)
    lists_seen: set[object] = field(default_factory=set)

    def text(self, source: Source, errors: str = "strict") -> TextIO:
        """The source as text, with its line ends untouched."""
        encoding = source.encoding or self.options.encoding
        if not encoding and b"\0" in source.head[:64]:
            raise RecordError(wrong_encoding("utf-8", likely="utf-16"))
        return io.TextIOWrapper(source.stream, encoding or "utf-8-sig", errors, newline="")
