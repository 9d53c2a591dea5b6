"""What holds for a whole office: its time zone, its pause, and its erasure."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from streamfilter.errors import RecordError
from streamfilter.inbox import search
from streamfilter.inbox.database import Database
from streamfilter.inbox.tables import (
    audit,
    counter,
    erased,
    hand_sent,
    inboxes,
    items,
    links,
    offices,
    people,
    staff,
    subscriptions,
    tokens,
    version_members,
)

Ids = tuple[str, ...]
"""All the ids of one member, the canonical one first. Rows are never moved, so a wrong alias can be taken back."""

FOR_EVER = 253_370_764_800.0
"""The first instant of the year 9999: the end of a pause that has no date."""
_CLAIM_SECONDS = 10
"""Time enough for every process to have read what was saved."""


class OfficeOptions(NamedTuple):
    """An office's time zone for digests, and the end of its pause."""

    time_zone: str | None = None
    """None follows the parliament's."""
    paused_until: float | None = None
    held_through: int | None = None
    """The latest change when a pause was ended by hand. What came until then goes in a digest."""
    welcomed: bool | None = None
    """Whether it has put away the card that greets a first visit."""


def load(connection: sa.Connection, ids: Ids) -> OfficeOptions:
    rows = connection.execute(
        sa.select(offices.c.mp_id, *offices.c[OfficeOptions._fields]).where(offices.c.mp_id.in_(ids))
    )
    found = {mp_id: OfficeOptions(*rest) for mp_id, *rest in rows}
    return next((found[mp_id] for mp_id in ids if mp_id in found), OfficeOptions())


def ensure(connection: sa.Connection, ids: Ids) -> None:
    """Give the office a row under its canonical id."""
    refuse_erased(connection, ids[0])
    if not connection.scalar(sa.select(offices.c.mp_id).filter_by(mp_id=ids[0])):
        connection.execute(offices.insert().values(mp_id=ids[0], **load(connection, ids)._asdict()))


def save(database: Database, ids: Ids, **changes: str | float | None) -> None:
    """Change some fields of `OfficeOptions`. Ending a pause sends the at-once addresses their digest."""
    with database.writing() as connection:
        ensure(connection, ids)
        before = load(connection, ids)
        office, now = offices.update().where(offices.c.mp_id.in_(ids)), time.time()
        subscribed = subscriptions.update().where(subscriptions.c.mp_id.in_(ids))
        connection.execute(office.values(changes))
        if changes.get("time_zone", before.time_zone) != before.time_zone:
            connection.execute(subscribed.values(next_digest=None))
        if (load(connection, ids).paused_until or 0) <= now < (before.paused_until or 0):
            connection.execute(office.values(held_through=sa.select(counter.c.change).scalar_subquery()))
            connection.execute(subscribed.filter_by(schedule="immediate").values(next_digest=now))


def claim_preferences(database: Database, ids: Ids, version: str | None) -> bool:
    """Claim the right to replace this version of the office's preferences, or with None give the claim up.

    Preferences live on the bus, which cannot compare and set. So of two saves at once, only the first gets its claim.
    """
    with database.writing() as connection:
        ensure(connection, ids)
        taken = sa.select(offices).filter_by(mp_id=ids[0], replaced=version)
        if version and connection.scalar(taken.where(offices.c.replaced_at > time.time() - _CLAIM_SECONDS)):
            return False
        connection.execute(offices.update().filter_by(mp_id=ids[0]).values(replaced=version, replaced_at=time.time()))
        return True


def notified_ids(database: Database) -> set[str]:
    """The members whose inbox holds something."""
    with database.reading() as connection:
        return set(connection.scalars(sa.select(inboxes.c.mp_id)))


def stored_ids(connection: sa.Connection) -> set[str]:
    """Every member id that the database holds anything under."""
    return set(
        connection.scalars(sa.union(*(sa.select(table.c.mp_id) for table in (inboxes, offices, tokens, staff, erased))))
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
        for table in (tokens, offices, inboxes, audit, hand_sent, version_members):  # the rest cascades
            connection.execute(table.delete().filter_by(mp_id=mp_id))
        connection.execute(staff.delete().filter_by(mp_id=mp_id))
        unplaced = people.c.email.not_in(sa.select(staff.c.email))
        asked = links.c.purpose == "sign-in", links.c.address.in_(sa.select(people.c.email).where(unplaced))
        connection.execute(links.delete().where(*asked))
        connection.execute(people.delete().where(unplaced))
        if removed := connection.execute(items.delete().filter_by(mp_id=mp_id)).rowcount:
            search.purge(connection)
    if database.sqlite:
        with database.reading() as connection:  # the write-ahead log still holds the old pages
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return removed
