"""A transcript's debates as documents, for routing."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from streamfilter.ingest.context import Row


def debates(speeches: Iterable[Row]) -> Iterator[Row]:
    """One document for each run of speeches in the same debate, except untitled words from the chair."""
    for debate_id, group in groupby(speeches, lambda row: row[1].get("debate_id") or row[1]["id"]):
        rows = list(group)
        location, first = rows[0]
        if not first.get("title") and all(fields["role"] == "chair" for _, fields in rows):
            continue
        shared = {name: first.get(name) for name in ("title", "date", "tags", "language")}
        yield (
            location,
            {"id": debate_id, "id_kind": "row", "text": "\n".join(fields["text"] for _, fields in rows), **shared},
        )
