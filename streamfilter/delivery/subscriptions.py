"""The addresses and endpoints to which an office has its notifications sent."""

import datetime as dt
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from streamfilter.delivery.channels import CHANNELS
from streamfilter.delivery.rendering import line
from streamfilter.delivery.schedule import next_digest
from streamfilter.errors import RecordError
from streamfilter.inbox import links, offices
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids
from streamfilter.inbox.tables import items, outbox, subscriptions, waiting
from streamfilter.locales import N_

Schedule = Literal["immediate", "daily", "weekly"]

QUEUED = outbox.c.refusal.is_(None)
"""The messages of the outbox that are still being tried."""
STANDING = sa.exists().where(items.c.id == waiting.c.item_id, items.c.withdrawn.is_(None)).correlate(waiting)
"""The rows of `waiting` whose document is not withdrawn. The others stay, in case it is reinstated."""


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
    origin: str | None
    owner: str | None
    """The token of the person with whose removal it ends. Without one, it is the office's."""

    def digest_after(self, now: float, zone: dt.tzinfo | None) -> float:
        """The next time at which its schedule has a digest."""
        return next_digest(now, zone, self.hour, self.weekday if self.schedule == "weekly" else None)


class Listed(NamedTuple):
    """A subscription, with what it has yet to be sent."""

    subscription: Subscription
    waiting: int
    """Notifications, whether or not a message has been made of them yet."""
    refused: int
    """Messages that were set aside."""
    refusal: str | None
    """The reason for one of those."""


def get(connection: sa.Connection, **wanted: object) -> Subscription | None:
    """The subscription with this `id`, `secret` or `origin`."""
    row = connection.execute(subscriptions.select().filter_by(**wanted)).first()
    return Subscription(*row) if row else None


def of(database: Database, ids: Ids) -> list[Listed]:
    """The office's subscriptions, oldest first."""

    def per_subscription(value: sa.ColumnElement[Any], table: sa.Table, *where: sa.ColumnElement[bool]) -> Any:
        return sa.select(value).where(table.c.subscription_id == subscriptions.c.id, *where).scalar_subquery()

    count = sa.func.count()
    queued = sa.func.coalesce(sa.func.sum(sa.func.coalesce(outbox.c.notifications, 1)), 0)
    held = sa.exists().where(waiting.c.subscription_id == subscriptions.c.id, waiting.c.item_id == items.c.id)
    unplanned = sa.select(count).where(
        items.c.change > subscriptions.c.cursor,
        items.c.alert > subscriptions.c.cursor,
        ~held.correlate_except(waiting),
        sa.func.coalesce(subscriptions.c.stopped, "gone") == "gone",  # any other stop starts afresh
    )
    with database.reading() as connection:
        behind = unplanned.where(inbox.owned(connection, ids)).correlate(subscriptions).scalar_subquery()
        query = sa.select(
            subscriptions,
            per_subscription(count, waiting, STANDING) + per_subscription(queued, outbox, QUEUED) + behind,
            per_subscription(count, outbox, ~QUEUED),
            per_subscription(sa.func.max(outbox.c.refusal), outbox),
        )
        rows = connection.execute(query.where(subscriptions.c.mp_id.in_(ids)).order_by(subscriptions.c.id))
        return [Listed(Subscription(*row[:-3]), *row[-3:]) for row in rows]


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
    origin: str | None = None,
    owner: str | None = None,
    confirmed: bool = True,
) -> Subscription:
    """Subscribe a checked target from now on: what the inbox already holds is not sent.

    A second call with the same `origin` gives the first one's subscription. If it is not `confirmed`, it is stopped,
    and its address is mailed a link.
    """
    name, secret, limit = line(name) or ids[0], CHANNELS[channel].new_secret(), CHANNELS[channel].per_office
    own = sa.select(subscriptions.c.target).where(subscriptions.c.mp_id.in_(ids)).filter_by(channel=channel)
    with database.writing() as connection:
        offices.ensure(connection, ids)
        if origin and (added := get(connection, mp_id=ids[0], origin=origin)):
            return added
        targets = [known.lower() for known in connection.scalars(own)]
        if target.lower() in targets:
            raise RecordError(N_("%(target)s is already on the list", target=target))
        if len(targets) >= limit:
            raise RecordError(
                N_("an office may have %(num)s %(channel)s subscriptions: remove one first", num=limit, channel=channel)
            )
        chosen = {"channel": channel, "target": target, "schedule": schedule, "hour": hour, "weekday": weekday}
        fresh = {"cursor": inbox.latest_change(connection, ids), "spent_until": 0, "not_before": 0, "failures": 0}
        whose = {"mp_id": ids[0], "name": name, "origin": origin, "owner": owner}
        stopped = None if confirmed else "unconfirmed"
        insert = subscriptions.insert().values(secret=secret, stopped=stopped, **whose, **chosen, **fresh)
        added = Subscription._make(connection.execute(insert.returning(subscriptions)).one())
        if not confirmed:
            ask_to_confirm(connection, added)
        return added


def ask_to_confirm(connection: sa.Connection, subscription: Subscription) -> None:
    links.queue(
        connection, "confirmation", subscription.target, name=subscription.name, subscription_id=subscription.id
    )


def confirm(connection: sa.Connection, subscription: Subscription, ids: Ids) -> None:
    """Start an address whose owner has followed its link, from now on."""
    if subscription.stopped == "unconfirmed":
        change(connection, subscription, stopped=None, cursor=inbox.latest_change(connection, ids))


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
    _forget_failures(connection, subscription)


def skip(connection: sa.Connection, subscription: Subscription, ids: Ids, through: int) -> None:
    """Forget what was waiting at the change `through`. What came later, and what was refused, is kept."""
    through = min(through, inbox.latest_change(connection, ids))
    shown = sa.exists().where(items.c.id == waiting.c.item_id, items.c.alert <= through)
    connection.execute(waiting.delete().filter_by(subscription_id=subscription.id).where(shown))
    older = sa.func.coalesce(outbox.c.alert, 0) <= through
    connection.execute(outbox.delete().filter_by(subscription_id=subscription.id).where(QUEUED, older))
    change(connection, subscription, cursor=max(through, subscription.cursor))
    _forget_failures(connection, subscription)


def unsubscribe(connection: sa.Connection, subscription: Subscription) -> None:
    """Stop at the recipient's own wish. The row stays, so the office sees what happened."""
    if subscription.stopped != "unconfirmed":  # or resuming it would skip the confirmation
        clear(connection, subscription, (subscription.mp_id,))
        change(connection, subscription, stopped="unsubscribed", last_error=None)


def resume(connection: sa.Connection, subscription: Subscription, ids: Ids) -> None:
    """Restart a subscription and its refused messages. It gets what it missed, unless the recipient had left.

    An address that is not confirmed is only asked again.
    """
    if subscription.stopped == "unconfirmed":
        ask_to_confirm(connection, subscription)
        return
    if subscription.stopped == "unsubscribed":
        clear(connection, subscription, ids)
    if subscription.stopped:
        change(connection, subscription, stopped=None, failures=0, last_error=None, not_before=0, next_digest=None)
    connection.execute(outbox.update().filter_by(subscription_id=subscription.id).values(refusal=None, not_before=0))


def discard_refused(connection: sa.Connection, subscription: Subscription) -> None:
    """Forget the messages that were refused. Their notifications stay in the inbox."""
    connection.execute(outbox.delete().filter_by(subscription_id=subscription.id).where(~QUEUED))
    _forget_failures(connection, subscription)


def retry_all(database: Database) -> int:
    """Resume whatever an error stopped or refused, as after mending the mail server. Returns how many subscriptions."""
    refused = subscriptions.c.id.in_(sa.select(outbox.c.subscription_id).where(~QUEUED))
    with database.writing() as connection:
        rows = connection.execute(subscriptions.select().where((subscriptions.c.stopped == "gone") | refused)).all()
        for row in rows:
            resume(connection, Subscription(*row), (row.mp_id,))
    return len(rows)


def remove(connection: sa.Connection, subscription: Subscription) -> None:
    connection.execute(subscriptions.delete().filter_by(id=subscription.id))


def _forget_failures(connection: sa.Connection, subscription: Subscription) -> None:
    """With nothing left to send, nothing is failing."""
    left = connection.scalar(sa.select(sa.func.count()).where(outbox.c.subscription_id == subscription.id))
    if not left and not subscription.stopped:
        change(connection, subscription, failures=0, last_error=None)
