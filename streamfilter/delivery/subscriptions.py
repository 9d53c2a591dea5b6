"""The addresses and endpoints to which an office has its notifications sent."""

import datetime as dt
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from streamfilter.delivery.channels import CHANNELS
from streamfilter.delivery.rendering import line
from streamfilter.delivery.schedule import next_digest
from streamfilter.errors import RecordError
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox import offices
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids
from streamfilter.inbox.tables import outbox, subscriptions, waiting

Schedule = Literal["immediate", "daily", "weekly"]


class Subscription(NamedTuple):
    """A row of the `subscriptions` table."""

    id: int
    mp_id: str
    channel: str
    target: str
    name: str
    secret: str
    schedule: Schedule
    hour: int
    """Of the digest, in the office's time zone. An `immediate` address gets its overflow then, daily."""
    weekday: int
    cursor: int
    next_digest: float | None
    spent_until: float
    not_before: float
    failures: int
    last_error: str | None
    last_sent: float | None
    stopped: str | None

    def digest_after(self, now: float, zone: dt.tzinfo | None) -> float:
        """The next time at which its schedule has a digest."""
        return next_digest(now, zone, self.hour, self.weekday if self.schedule == "weekly" else None)


def get(connection: sa.Connection, **wanted: object) -> Subscription | None:
    """The subscription with this `id` or `secret`."""
    row = connection.execute(subscriptions.select().filter_by(**wanted)).first()
    return Subscription(*row) if row else None


def of(database: Database, ids: Ids) -> list[tuple[Subscription, int]]:
    """The office's subscriptions, each with the number of notifications or messages that wait for it."""
    held, queued = (
        sa.select(sa.func.count()).where(table.c.subscription_id == subscriptions.c.id).scalar_subquery()
        for table in (waiting, outbox)
    )
    query = sa.select(subscriptions, held + queued).where(subscriptions.c.mp_id.in_(ids)).order_by(subscriptions.c.id)
    with database.reading() as connection:
        return [(Subscription(*row[:-1]), row[-1]) for row in connection.execute(query)]


def add(
    database: Database,
    ids: Ids,
    channel: str,
    target: str,
    *,
    name: str = "",
    schedule: Schedule = "immediate",
    hour: int = 7,
    weekday: int = 0,
) -> Subscription:
    """Subscribe a checked target from now on: what the inbox already holds is not sent."""
    name, secret, limit = line(name) or ids[0], CHANNELS[channel].new_secret(), CHANNELS[channel].per_office
    own = sa.select(subscriptions.c.target).where(subscriptions.c.mp_id.in_(ids)).filter_by(channel=channel)
    with database.writing() as connection:
        offices.ensure(connection, ids)
        targets = [known.lower() for known in connection.scalars(own)]
        if target.lower() in targets:
            raise RecordError(f"{target} is already on the list")
        if len(targets) >= limit:
            raise RecordError(f"an office may have {limit} {channel} subscriptions: remove one first")
        chosen = {"channel": channel, "target": target, "schedule": schedule, "hour": hour, "weekday": weekday}
        fresh = {"cursor": inbox.latest_change(connection, ids), "spent_until": 0, "not_before": 0, "failures": 0}
        insert = subscriptions.insert().values(mp_id=ids[0], name=name, secret=secret, **chosen, **fresh)
        return Subscription._make(connection.execute(insert.returning(subscriptions)).one())


def change(connection: sa.Connection, subscription: Subscription, **values: Any) -> None:
    connection.execute(subscriptions.update().filter_by(id=subscription.id).values(values))


def reschedule(
    connection: sa.Connection, subscription: Subscription, schedule: Schedule, hour: int, weekday: int
) -> None:
    if (schedule, hour, weekday) != (subscription.schedule, subscription.hour, subscription.weekday):
        change(connection, subscription, schedule=schedule, hour=hour, weekday=weekday, next_digest=None)


def clear(connection: sa.Connection, subscription: Subscription, ids: Ids) -> None:
    """Forget what waits for a subscription. It all stays in the inbox."""
    for table in (waiting, outbox):
        connection.execute(table.delete().filter_by(subscription_id=subscription.id))
    change(connection, subscription, cursor=max(inbox.latest_change(connection, ids), subscription.cursor))


def unsubscribe(connection: sa.Connection, subscription: Subscription) -> None:
    """Stop at the recipient's own wish. The row stays, so the office sees what happened."""
    clear(connection, subscription, (subscription.mp_id,))
    change(connection, subscription, stopped="unsubscribed", last_error=None)


def resume(connection: sa.Connection, subscription: Subscription, ids: Ids) -> None:
    """Restart a stopped subscription. An endpoint gets what it missed; an address that had left starts from now."""
    if subscription.stopped == "unsubscribed":
        clear(connection, subscription, ids)
    if subscription.stopped:
        change(connection, subscription, stopped=None, failures=0, last_error=None, not_before=0, next_digest=None)


def remove(connection: sa.Connection, subscription: Subscription) -> None:
    connection.execute(subscriptions.delete().filter_by(id=subscription.id))
