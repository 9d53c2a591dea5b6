"""Failing and overdue deliveries, as `status` reports them. It needs the `web` extra."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from streamfilter.inbox import tables as t
from streamfilter.inbox.database import Database
from streamfilter.members import Directory
from streamfilter.members.admission import barred
from streamfilter.ops.overview import DAY
from streamfilter.settings import Settings

_MANY_ATTEMPTS = 3
_OVERDUE_SECONDS = 900
"""Longer than a mail server may take over one message."""


def delivery_problems(database: Database, settings: Settings, directory: Directory, now: float) -> Iterator[str]:
    """One sentence for each way in which deliveries failed in the last day, and one if nothing is sending."""
    columns = t.subscriptions.c
    failed = sa.select(columns.channel, columns.last_error, sa.func.count()).where(
        columns.failures > 0, columns.not_before > now - DAY, columns.stopped.is_distinct_from("unsubscribed")
    )
    due = now - _OVERDUE_SECONDS
    stuck = t.links.c.send_after.is_not(None) & ((t.links.c.send_after < due) | (t.links.c.attempts >= _MANY_ATTEMPTS))
    with database.reading() as connection:
        failures = connection.execute(failed.group_by("channel", "last_error").order_by("channel", "last_error")).all()
        waiting = connection.scalar(sa.select(sa.exists().where(t.outbox.c.created < due)))
        untried = connection.scalars(_untried(database, settings, now)) if waiting else ()
        overdue = sum(not barred(directory, mp_id) for mp_id in untried)
        unmailed = connection.scalar(sa.select(sa.func.count()).where(t.links.c.expires > now, stuck))
    if unmailed:
        yield f"Links to sign in or confirm are not getting out ({unmailed:,}): check `deliver` and the mail server."
    for channel, error, count in failures:
        yield f"Deliveries are failing for {count:,} {channel} subscription{'s' * (count != 1)}: {error}."
    if overdue:
        yield f"Messages are overdue ({overdue:,}): check that `deliver` is running."


def _untried(database: Database, settings: Settings, now: float) -> sa.Select[Any]:
    """The member of each message that should have been tried by now. The channels are slow to import."""
    from streamfilter.delivery.planner import Planner
    from streamfilter.delivery.subscriptions import QUEUED

    columns, due = t.subscriptions.c, now - _OVERDUE_SECONDS
    queued = sa.select(columns.mp_id).join(t.outbox).where(QUEUED, Planner(database, settings).active(now))
    return queued.where(t.outbox.c.created < due, t.outbox.c.not_before < due, columns.not_before < due)
