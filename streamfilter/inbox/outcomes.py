"""What became of each document: how many it reached, and what the desk did about it."""

import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from streamfilter.events import Routing
from streamfilter.events.outputs import notification_id
from streamfilter.inbox import tables as t
from streamfilter.inbox.archive import BACKFILLED, QUEUED, WITHDRAWN, Version, document_key
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids

QUEUE_CAP = 1000


class SourceTotals(NamedTuple):
    """What one source brought in a period."""

    source: str
    documents: int
    alerts: int
    unreached: int


def note_routings(connection: sa.Connection, routings: Mapping[str, Routing]) -> None:
    """Keep the latest routing of each document key. A version that has left the desk's queue does not return.

    A backfill's document does not enter it.
    """
    these = t.outcomes.c.document_key.in_(routings)
    marks = sa.select(*t.outcomes.c["document_key", "fingerprint"])
    settled = set(map(tuple, connection.execute(marks.where(these, ~t.outcomes.c.queued, ~t.outcomes.c.backfill))))
    connection.execute(t.outcomes.delete().where(these))
    rows = [
        {"document_key": key, "fingerprint": (mark := document_key(one.fingerprint)), "reached": len(one.notified)}
        | {
            "backfill": bool(one.backfill),
            "reason": one.reason and one.reason.replace("\0", ""),
            "queued": not (one.notified or one.backfill) and (key, mark) not in settled,
        }
        for key, one in routings.items()
    ]
    connection.execute(t.outcomes.insert(), rows)


def set_queued(database: Database, key: str, queued: bool) -> bool:
    """Take a document that reached nobody out of the queue, or put it back. False if there is no such document."""
    with database.writing() as connection:
        changed = t.outcomes.update().filter_by(document_key=key, reached=0).values(queued=queued)
        return bool(connection.execute(changed).rowcount)


def dismiss_through(database: Database, version: int) -> int:
    """Empty the queue, but for what was published after this version. Returns how many left it."""
    earlier = sa.select(t.archive.c.document_key).where(t.archive.c.version <= version)
    queued = t.outcomes.update().where(t.outcomes.c.queued, t.outcomes.c.document_key.in_(earlier))
    with database.writing() as connection:
        return connection.execute(queued.values(queued=False)).rowcount


def queue_length(database: Database) -> int:
    """How many documents are in the queue, counting no further than `QUEUE_CAP`."""
    some = sa.select(t.archive.c.version).where(QUEUED, ~WITHDRAWN).limit(QUEUE_CAP).subquery()
    with database.reading() as connection:
        return connection.execute(sa.select(sa.func.count()).select_from(some)).scalar_one()


def by_source(database: Database, start: float, end: float) -> list[SourceTotals]:
    """The totals of the documents published in a period, the largest source first."""
    count, reached = sa.func.count(), sa.case((~BACKFILLED, t.outcomes.c.reached))  # a backfill sends no alerts
    totals = (
        sa.select(t.archive.c.source, count, sa.func.coalesce(sa.func.sum(reached), 0), count.filter(reached == 0))
        .outerjoin(t.outcomes, t.outcomes.c.document_key == t.archive.c.document_key)
        .where(t.archive.c.published >= start, t.archive.c.published < end)
        .group_by(t.archive.c.source)
        .order_by(count.desc())
    )
    with database.reading() as connection:
        return [SourceTotals(*row) for row in connection.execute(totals)]


def already_have(database: Database, version: Version) -> set[str]:
    """The members who were sent this version, by the filter or by hand. The desk must never be told."""
    key, document_id, marks = version.key, version.details.id, version.fingerprints
    by_hand = sa.select(t.hand_sent.c.mp_id).filter_by(document_key=key).where(t.hand_sent.c.fingerprint.in_(marks))
    with database.reading() as connection:
        alerts = sa.select(*t.items.c["mp_id", "versions"]).filter_by(document_key=key).where(t.items.c.alert > 0)
        held = connection.execute(alerts).all()
        return set(connection.scalars(by_hand)).union(
            mp_id for mp_id, seen in held if any(notification_id(document_id, mark, mp_id) in seen for mark in marks)
        )


def note_sent(database: Database, version: Version, mp_ids: Collection[str], note: str | None) -> None:
    """Remember a sending by hand, which also takes the document out of the queue."""
    key, mark = version.key, version.fingerprints[0]
    common = {"document_key": key, "fingerprint": mark, "at": time.time(), "note": note}
    with database.writing() as connection:
        connection.execute(t.hand_sent.delete().filter_by(document_key=key).where(t.hand_sent.c.mp_id.in_(mp_ids)))
        connection.execute(t.hand_sent.insert(), [common | {"mp_id": mp_id} for mp_id in mp_ids])
        connection.execute(t.outcomes.update().filter_by(document_key=key).values(queued=False))


def sent_by_hand(database: Database, key: str, ids: Ids = ()) -> dict[str, str | None]:
    """Those whom the desk sent a document to, of all members or of these, each with the desk's note."""
    rows = sa.select(*t.hand_sent.c["mp_id", "note"]).filter_by(document_key=key)
    with database.reading() as connection:
        return {row[0]: row[1] for row in connection.execute(rows.where(t.hand_sent.c.mp_id.in_(ids)) if ids else rows)}
