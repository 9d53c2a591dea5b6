"""What came in and could not be used: refused files and dead letters, kept for the desk to see."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import sqlalchemy as sa

from streamfilter.bus.interface import Message
from streamfilter.errors import RecordError
from streamfilter.events import DeadLetter, Refusal
from streamfilter.inbox import positions
from streamfilter.inbox.database import Database
from streamfilter.inbox.tables import refusals
from streamfilter.settings import Settings


def store_refusals(database: Database, settings: Settings, messages: Sequence[Message]) -> None:
    """Store a batch of the refusals topic or the dead-letters topic, with its positions."""
    with database.writing() as connection:
        new = positions.advance(connection, positions.source(settings, messages[0].topic), messages)
        if rows := list(filter(None, map(_row, compress(messages, new)))):
            connection.execute(refusals.insert(), rows)


def between(database: Database, start: float, end: float, limit: int = 50) -> tuple[list[Refusal], int]:
    """The latest refusals of a period, and how many there are in all."""
    period = refusals.c.at >= start, refusals.c.at < end
    latest = sa.select(*refusals.c["source", "place", "reason"]).where(*period).order_by(refusals.c.at.desc())
    with database.reading() as connection:
        found = [Refusal(**row) for row in connection.execute(latest.limit(limit)).mappings()]
        return found, connection.execute(sa.select(sa.func.count()).where(*period)).scalar_one()


def _row(message: Message) -> dict[str, Any] | None:
    try:
        if message.topic.endswith("refusals"):
            refusal = Refusal.parse(message.value)
        elif (letter := DeadLetter.parse(message.value)).topic.endswith("documents"):
            place = letter.key or f"{letter.topic}:{letter.partition}:{letter.offset}"
            refusal = Refusal(source="bus", place=place, reason=letter.reason)
        else:
            return None  # the keys of the other topics name members, and what they marked
    except RecordError:
        return None
    return {name: value.replace("\0", "") for name, value in refusal} | {"at": message.timestamp}
