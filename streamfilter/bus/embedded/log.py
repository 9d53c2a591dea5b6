"""Appends and reads the messages of the embedded bus, which are rows in SQLite."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from math import ceil

from streamfilter.bus.embedded.cleaner import clean
from streamfilter.bus.embedded.database import Database
from streamfilter.bus.embedded.waiting import WriteSignal
from streamfilter.bus.interface import Message
from streamfilter.bus.messages import BATCH_BYTES, BATCH_MESSAGES, Encoded, decode_key
from streamfilter.bus.topics import Topics

_CLEAN_SECONDS = 600
_TOPIC = "(SELECT id FROM topics WHERE name = ?)"


class Log:
    """The topics' messages. Each topic has the one partition 0, and is empty until it is written to."""

    def __init__(self, database: Database, topics: Topics, clock: Callable[[], float]) -> None:
        self.database = database
        self.signal = WriteSignal(database.path)
        self.topics = topics
        self.clock = clock
        self._cleaned = float("-inf")

    def clean_if_due(self) -> None:
        """Expire and compact, every ten minutes. There is no server, so each process that uses the bus does this."""
        if abs((now := self.clock()) - self._cleaned) >= _CLEAN_SECONDS:
            self._cleaned = now
            clean(self.database, now)

    def topic_id(self, transaction: sqlite3.Connection, topic: str) -> int:
        """The topic's row id. A new topic is created."""
        transaction.execute(
            "INSERT OR IGNORE INTO topics (name, compacted, retention) VALUES (?, ?, ?)",
            (topic, *self.topics.policy(topic)),
        )
        return int(transaction.execute(f"SELECT {_TOPIC}", (topic,)).fetchone()[0])

    def append(self, transaction: sqlite3.Connection, messages: Iterable[Encoded]) -> None:
        by_topic = defaultdict(list)
        for topic, key, value in messages:
            by_topic[topic].append((key, value))
        now = self.clock()
        for topic, pairs in by_topic.items():
            number = self.topic_id(transaction, topic)
            first, compacted = transaction.execute(
                "SELECT next, compacted FROM topics WHERE id = ?", (number,)
            ).fetchone()
            transaction.executemany(
                "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?)",
                [(number, offset, now, compacted, key, value) for offset, (key, value) in enumerate(pairs, first)],
            )
            transaction.execute("UPDATE topics SET next = ? WHERE id = ?", (first + len(pairs), number))

    def read(self, topic: str, start: int, end: int = 2**62, share: float = 1) -> list[Message]:
        """One batch from `start`, or this share of one, stopping before `end`."""
        query = f"""SELECT offset, key, value, timestamp FROM messages
            WHERE topic = {_TOPIC} AND offset >= ? AND offset < ? ORDER BY offset LIMIT ?"""
        messages, size, wanted = [], 0, (topic, start, end, ceil(BATCH_MESSAGES * share))
        with self.database.reading() as connection, closing(connection.execute(query, wanted)) as rows:
            for offset, key, value, timestamp in rows:
                messages.append(Message(topic, 0, offset, decode_key(key), value, timestamp))
                if (size := size + len(value or b"")) >= BATCH_BYTES * share:
                    break
        return messages

    def bounds(self, topic: str) -> tuple[int, int]:
        with self.database.reading() as connection:
            row = connection.execute("SELECT start, next FROM topics WHERE name = ?", (topic,)).fetchone()
        return row or (0, 0)

    def lag(self, topic: str, position: int) -> int:
        start, end = self.bounds(topic)
        return max(0, end - max(start, position))

    def offset_at(self, topic: str, since: float) -> int:
        """The first message published at `since` or later, or the end."""
        _, end = self.bounds(topic)
        query = f"SELECT offset FROM messages WHERE topic = {_TOPIC} AND timestamp >= ? ORDER BY offset LIMIT 1"
        with self.database.reading() as connection:
            row = connection.execute(query, (topic, since)).fetchone()
        return int(row[0]) if row else end

    def committed(self, topic: str, group: str) -> int | None:
        with self.database.reading() as connection:
            query = f"SELECT offset FROM groups WHERE name = ? AND topic = {_TOPIC}"
            row = connection.execute(query, (group, topic)).fetchone()
        return int(row[0]) if row else None
