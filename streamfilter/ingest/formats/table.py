"""CSV and TSV, with a comma, a semicolon, a tab or a bar between the cells."""

import csv
from collections import deque
from collections.abc import Iterator
from functools import partial

from streamfilter.events import MAX_RECORD_BYTES
from streamfilter.ingest.columns import find_separator
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.report import wrong_encoding
from streamfilter.ingest.sources import Source
from streamfilter.ingest.tables import Cells, table_records

_REREADS = 10
"""How many times over a file's lines may be parsed again. Stray quotes on every line would take quadratic time."""
csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))


def records(source: Source, context: Context) -> Iterator[Row]:
    return table_records(_decoded(_rows(source, context), source, context), source, context)


documents = interventions = roster = records


def _decoded(rows: Iterator[Cells], source: Source, context: Context) -> Iterator[Cells]:
    """The rows that are valid in the file's encoding. The others are refused one by one."""
    for location, cells in rows:
        try:
            "".join(cells).encode()
        except UnicodeError:
            context.report.refuse(source.at(location), wrong_encoding(context.options.encoding or "utf-8"))
        else:
            yield location, cells


def _rows(source: Source, context: Context) -> Iterator[Cells]:
    """Each row's cells. A stray quote swallows the lines after it, so after a fault those are parsed again."""
    separator = find_separator(source.head.decode(context.options.encoding or "utf-8", "replace"), context)[0]
    unread = iter(partial(context.text(source, errors="surrogateescape").readline, 2 * MAX_RECORD_BYTES), "")
    again: deque[str] = deque()
    taken: list[str] = []

    def take() -> str | None:
        if line := again.popleft() if again else next(unread, None):
            taken.append(line)
        return line

    number, reread = 1, 0
    while True:
        try:
            for cells in csv.reader(iter(take, None), delimiter=separator, skipinitialspace=True, strict=True):
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            if separator == "\t":  # tab-separated files seldom quote, so the quotes are the speaker's
                yield number, taken[0].rstrip("\r\n").split("\t")
            else:
                context.report.refuse(source.at(number), f"the row's quotes or size are wrong: {error}")
            if (reread := reread + len(taken)) > _REREADS * (number + len(taken) + len(again)):
                context.report.refuse(source.at(number), "from here on, the file's quotes do not pair up")
                return
            again.extendleft(reversed(taken[1:]))
            number += 1
            taken.clear()
