"""What holds for a whole office: its time zone, its pause, and its erasure."""

from typing import NamedTuple

import sqlalchemy as sa

from streamfilter.errors import RecordError
from streamfilter.inbox import search
from streamfilter.inbox.database import Database
from streamfilter.inbox.tables import audit, erased, inboxes, items, offices, subscriptions, tokens

Ids = tuple[str, ...]
"""All the ids of one member, the canonical one first. Rows are never moved, so a wrong alias can be taken back."""

FOR_EVER = 253_370_764_800.0
"""The first instant of the year 9999: the end of a pause that has no date."""


class OfficeOptions(NamedTuple):
    """An office's time zone for digests, and the end of its pause."""

    time_zone: str | None = None
    """None follows the parliament's."""
    paused_until: float | None = None


def load(connection: sa.Connection, ids: Ids) -> OfficeOptions:
    found = {
        mp_id: OfficeOptions(*rest)
        for mp_id, *rest in connection.execute(offices.select().where(offices.c.mp_id.in_(ids)))
    }
    return next((found[mp_id] for mp_id in ids if mp_id in found), OfficeOptions())


def ensure(connection: sa.Connection, ids: Ids) -> None:
    """Give the office a row under its canonical id."""
    refuse_erased(connection, ids[0])
    if not connection.scalar(sa.select(offices.c.mp_id).filter_by(mp_id=ids[0])):
        connection.execute(offices.insert().values(mp_id=ids[0], **load(connection, ids)._asdict()))


def save(database: Database, ids: Ids, **changes: str | float | None) -> None:
    """Change some fields of `OfficeOptions`."""
    with database.writing() as connection:
        ensure(connection, ids)
        before = load(connection, ids)
        connection.execute(offices.update().where(offices.c.mp_id.in_(ids)).values(changes))
        if changes.get("time_zone", before.time_zone) != before.time_zone:
            connection.execute(subscriptions.update().where(subscriptions.c.mp_id.in_(ids)).values(next_digest=None))


def notified_ids(database: Database) -> set[str]:
    """The members whose inbox holds something."""
    with database.reading() as connection:
        return set(connection.scalars(sa.select(inboxes.c.mp_id)))


def stored_ids(connection: sa.Connection) -> set[str]:
    """Every member id that the database holds anything under."""
    return set(
        connection.scalars(sa.union(*(sa.select(table.c.mp_id) for table in (inboxes, offices, tokens, erased))))
    ) - {None}


def erased_ids(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(erased.c.mp_id)))


def refuse_erased(connection: sa.Connection, mp_id: str) -> None:
    if mp_id in erased_ids(connection):
        raise RecordError(f"the member {mp_id} was erased")


def erase(database: Database, mp_id: str) -> int:
    """Delete a member's rows, and keep the id so that nothing brings them back. Returns the items removed."""
    with database.writing() as connection:
        if mp_id not in erased_ids(connection):
            connection.execute(erased.insert().values(mp_id=mp_id))
        for table in (tokens, offices, inboxes, audit):  # the rest cascades
            connection.execute(table.delete().filter_by(mp_id=mp_id))
        if removed := connection.execute(items.delete().filter_by(mp_id=mp_id)).rowcount:
            search.purge(connection)
    if database.sqlite:
        with database.reading() as connection:  # the write-ahead log still holds the old pages
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return removed
