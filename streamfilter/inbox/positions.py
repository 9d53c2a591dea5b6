"""How far each topic has been stored. Positions change in the same transaction as the rows that they account for."""

import logging
from collections.abc import Sequence

import sqlalchemy as sa

from streamfilter.bus.interface import Bus, Message
from streamfilter.inbox.database import Database
from streamfilter.inbox.tables import positions
from streamfilter.settings import Settings

log = logging.getLogger(__name__)


def source(settings: Settings, topic: str) -> str:
    """The name under which a topic's positions are kept."""
    return f"{'kafka' if settings.kafka else 'embedded'}:{topic}"


def inbox_lag(settings: Settings, bus: Bus) -> int:
    """How far the inbox is behind the notifications topic, in offsets."""
    with Database(settings) as database:
        return backlog(database, settings, bus)[0]


def backlog(database: Database, settings: Settings, bus: Bus) -> tuple[int, float | None]:
    """The inbox's lag in offsets, and when the first notification that it lacks was published."""
    topic = bus.topics.notifications
    with database.reading() as connection:
        rows = connection.execute(positions.select().filter_by(source=source(settings, topic)))
        done = {row.partition: row.next_offset for row in rows}
    lag = sum(max(end - max(start, done.get(partition, 0)), 0) for partition, (start, end) in bus.bounds(topic).items())
    if not lag:
        return 0, None
    with bus.reader(topic, start=done) as reader:  # Kafka's transaction markers take offsets too
        first = reader.poll(1)
        return (lag, min(message.timestamp for message in first)) if first else (sum(reader.lag().values()), None)


def resume(database: Database, bus: Bus, name: str, topic: str) -> dict[int, int]:
    """Where to start reading. A partition that was made anew starts again, which is safe: storing is idempotent."""
    with database.reading() as connection:
        rows = connection.execute(positions.select().filter_by(source=name)).all()
    bounds = bus.bounds(topic)
    start = {partition: first for partition, (first, _) in bounds.items()}
    for row in rows:
        first, end = bounds.get(row.partition, (0, 0))
        last = bus.fetch(topic, row.partition, row.next_offset - 1) if first < row.next_offset <= end else None
        if row.next_offset > end or (last and last.offset == row.next_offset - 1 and last.timestamp != row.published):
            log.warning("%s partition %d was replaced: reading it from its start", topic, row.partition)
            with database.writing() as connection:
                connection.execute(positions.delete().filter_by(source=name, partition=row.partition))
        elif row.next_offset < first:
            log.warning("%s partition %d has expired past offset %d", topic, row.partition, row.next_offset)
        else:
            start[row.partition] = row.next_offset
    return start


def advance(connection: sa.Connection, name: str, messages: Sequence[Message]) -> list[bool]:
    """Move past these messages, and say of each whether it is new. Another process may have stored some already.

    An earlier offset with a later time is new: its topic was made anew while this process was reading.
    """
    stored = connection.execute(positions.select().filter_by(source=name))
    marks = {row.partition: (row.next_offset, row.published) for row in stored}
    new = []
    for message in messages:
        offset, published = marks.get(message.partition, (0, 0))
        new.append(message.offset >= offset or message.timestamp > published)
        if new[-1]:
            marks[message.partition] = message.offset + 1, message.timestamp
    last = {message.partition: message for message, wanted in zip(messages, new, strict=True) if wanted}
    if last:
        connection.execute(positions.delete().filter_by(source=name).where(positions.c.partition.in_(last)))
        rows = [
            {"source": name, "partition": partition, "next_offset": message.offset + 1, "published": message.timestamp}
            for partition, message in last.items()
        ]
        connection.execute(positions.insert(), rows)
    return new
