"""Withdrawals in the inbox database: they hide a document's items, and tell the offices that had it."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import sqlalchemy as sa

from streamfilter.bus.interface import Message
from streamfilter.documents.withdrawals import changes
from streamfilter.events import Notification, Withdrawal
from streamfilter.inbox import positions
from streamfilter.inbox import tables as t
from streamfilter.inbox.archive import document_key
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids
from streamfilter.settings import Settings


class Withdrawn(NamedTuple):
    """A document that was in an office's inbox until it was withdrawn."""

    title: str | None
    withdrawal: Withdrawal


def store_withdrawals(database: Database, settings: Settings, messages: Sequence[Message]) -> None:
    """Store a batch of the withdrawals topic, with its positions."""
    with database.writing() as connection:
        new = positions.advance(connection, positions.source(settings, messages[0].topic), messages)
        apply(connection, changes(compress(messages, new)))


def apply(connection: sa.Connection, changed: Mapping[str, Withdrawal | None]) -> None:
    """Withdraw these documents, or with None reinstate them. The planner and the sender pass over their items."""
    for document_id, record in changed.items():
        key = document_key(document_id)
        connection.execute(t.withdrawals.delete().filter_by(document_key=key))
        at = record.withdrawn_at.timestamp() if record else None
        connection.execute(t.items.update().filter_by(document_key=key).values(withdrawn=at))
        if record:
            connection.execute(t.withdrawals.insert().values(document_key=key, record=record.dump()))
            # What was sent by hand and is still on its way will be dropped, so it must not count as had.
            connection.execute(t.hand_sent.update().filter_by(document_key=key).values(fingerprint=""))


def of_office(database: Database, ids: Ids, *, since: float = 0, limit: int = 1000) -> list[Withdrawn]:
    """The documents that the office had and that were withdrawn after this time, latest first."""
    rows = (
        sa.select(t.items.c.event, t.withdrawals.c.record)
        .join(t.withdrawals, t.withdrawals.c.document_key == t.items.c.document_key)
        .where(t.items.c.mp_id.in_(ids), t.items.c.withdrawn > since)
        .order_by(t.items.c.withdrawn.desc())
        .limit(limit)
    )
    with database.reading() as connection:
        events = {record: event for event, record in connection.execute(rows)}  # one a document, whatever the aliases
    return [
        Withdrawn(Notification.parse(event).data.title, Withdrawal.parse(record)) for record, event in events.items()
    ]


def title_had(database: Database, ids: Ids, key: str) -> str | None:
    """The title or id under which the office was sent a document, if it was."""
    own = sa.select(t.items.c.event).filter_by(document_key=key).where(t.items.c.mp_id.in_(ids))
    with database.reading() as connection:
        data = Notification.parse(event).data if (event := connection.scalar(own)) else None
    return (data.title or data.document_id) if data else None


def is_known(database: Database, document_id: str) -> bool:
    """Whether the archive or any inbox has this document."""
    key = document_key(document_id)
    held = (sa.exists().where(table.c.document_key == key) for table in (t.archive, t.items))
    with database.reading() as connection:
        return bool(connection.scalar(sa.select(sa.or_(*held))))
