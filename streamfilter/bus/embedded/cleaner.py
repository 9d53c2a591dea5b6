"""Expiry and compaction, by Kafka's rules. Each step is a short transaction, so that writers get their turn."""

from streamfilter.bus.embedded.database import Database
from streamfilter.bus.topics import MIN_COMPACTION_SECONDS, TOMBSTONE_SECONDS

_STEP = 1000


def clean(database: Database, now: float) -> None:
    """Remove what has expired or been replaced, from the file as well as from the topics."""
    with database.reading() as connection:
        topics = connection.execute("SELECT id, compacted, retention, start, compacted_to FROM topics").fetchall()
    changed = False
    for topic, compacted, retention, start, compacted_to in topics:
        if retention is not None:
            while (end := _step_end(database, topic, start, now - retention)) > start:
                _expire(database, topic, end)
                start, changed = end, True
        if compacted:
            while (end := _step_end(database, topic, compacted_to, now - MIN_COMPACTION_SECONDS)) > compacted_to:
                _compact(database, topic, compacted_to, end)
                compacted_to, changed = end, True
            changed |= _drop_tombstones(database, topic, compacted_to, now - TOMBSTONE_SECONDS)
    if changed:
        database.empty_journal()


def _step_end(database: Database, topic: int, start: int, before: float) -> int:
    """The end of the next run of messages that are all older than `before`."""
    with database.reading() as connection:
        rows = connection.execute(
            "SELECT offset, timestamp FROM messages WHERE topic = ? AND offset >= ? ORDER BY offset LIMIT ?",
            (topic, start, _STEP),
        ).fetchall()
    for offset, timestamp in rows:
        if timestamp >= before:
            break
        start = offset + 1
    return start


def _expire(database: Database, topic: int, end: int) -> None:
    with database.writing() as transaction:
        transaction.execute("DELETE FROM messages WHERE topic = ? AND offset < ?", (topic, end))
        transaction.execute("UPDATE topics SET start = max(start, ?) WHERE id = ?", (end, topic))


def _compact(database: Database, topic: int, start: int, end: int) -> None:
    """Delete what the messages from `start` to `end` replace."""
    with database.writing() as transaction:
        latest = transaction.execute(
            "SELECT topic, key, max(offset) FROM messages WHERE topic = ? AND offset >= ? AND offset < ? GROUP BY key",
            (topic, start, end),
        ).fetchall()
        transaction.executemany(
            "DELETE FROM messages INDEXED BY by_key WHERE compacted AND topic = ? AND key = ? AND offset < ?", latest
        )
        transaction.execute("UPDATE topics SET compacted_to = max(compacted_to, ?) WHERE id = ?", (end, topic))


def _drop_tombstones(database: Database, topic: int, compacted_to: int, before: float) -> bool:
    """Delete old tombstones, but only where compaction has removed the message that they delete."""
    old = """FROM messages INDEXED BY tombstones
        WHERE compacted AND value IS NULL AND topic = ? AND timestamp < ? AND offset < ?"""
    with database.reading() as connection:
        if not connection.execute(f"SELECT 1 {old} LIMIT 1", (topic, before, compacted_to)).fetchall():
            return False
    with database.writing() as transaction:
        transaction.execute(f"DELETE {old}", (topic, before, compacted_to))
    return True
