"""Decides what each subscription is sent, and records it in the outbox. Nothing here touches the network."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from streamfilter.delivery import subscriptions
from streamfilter.delivery.mail import Composer
from streamfilter.delivery.schedule import allowance, next_digest, spend
from streamfilter.delivery.subscriptions import Subscription
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox import offices
from streamfilter.inbox import tables as t
from streamfilter.inbox.database import Database
from streamfilter.inbox.notifications import ITEMS
from streamfilter.inbox.offices import Ids
from streamfilter.members import Directory
from streamfilter.members.cache import barred
from streamfilter.settings import Settings

MAX_QUEUED = 100
"""An endpoint that is down gets no more than this in the outbox. The rest stay behind its cursor."""
_FRESH_SECONDS = 86_400
"""An older notification, as after a pause or an outage, is no longer sent on its own."""


def active(settings: Settings, now: float) -> sa.ColumnElement[bool]:
    """The subscriptions that are neither stopped nor paused, and whose channel is set up."""
    paused = sa.select(t.offices.c.mp_id).where(t.offices.c.paused_until > now)
    mailable = t.subscriptions.c.mp_id.not_in(paused) if settings.smtp_host else sa.false()
    return sa.and_(t.subscriptions.c.stopped.is_(None), sa.or_(t.subscriptions.c.channel != "email", mailable))


def due(database: Database, settings: Settings, directory: Directory, now: float) -> list[int]:
    """The subscriptions for which `plan` has something to do."""
    full = (
        sa.select(t.outbox.c.subscription_id).group_by(t.outbox.c.subscription_id).having(sa.func.count() >= MAX_QUEUED)
    )
    columns = t.subscriptions.c["id", "mp_id", "channel", "cursor", "next_digest"]
    with database.reading() as connection:
        rows = connection.execute(sa.select(*columns).where(active(settings, now), columns[0].not_in(full))).all()
        latest = {row.mp_id: row.change for row in connection.execute(t.inboxes.select())} if rows else {}
    return [
        number
        for number, mp_id, channel, cursor, digest in rows
        if (channel == "email" and (digest or 0) <= now)
        or any(latest.get(i, 0) > cursor for i in directory.ids_of(mp_id))
        if not barred(directory, mp_id)
    ]


def plan(database: Database, settings: Settings, directory: Directory, number: int, now: float) -> None:
    """Move one subscription on. It is read again under the write lock, so two processes never plan the same thing."""
    with database.writing() as connection:
        subscription = subscriptions.get(connection, id=number)
        if subscription is None or subscription.stopped:
            return
        ids = directory.ids_of(subscription.mp_id)
        if subscription.channel == "webhook":
            _plan_webhooks(connection, settings, subscription, ids, now)
        else:
            entry = directory.entry(subscription.mp_id)
            _plan_email(connection, settings, subscription, ids, (entry and entry.name) or subscription.name, now)


def _plan_webhooks(connection: sa.Connection, settings: Settings, hook: Subscription, ids: Ids, now: float) -> None:
    bucket = hook.spent_until, now, settings.webhooks_per_minute, 60
    if (room := min(allowance(*bucket), MAX_QUEUED - _queued(connection, hook))) <= 0:
        return
    found = inbox.fetch(connection, ITEMS.where(_news(connection, hook, ids)).order_by(t.items.c.alert).limit(room))
    _record(connection, hook, [(item.event_id, item.event) for item in found], now)
    cursor = found[-1].alert if len(found) == room else max(inbox.latest_change(connection, ids), hook.cursor)
    subscriptions.change(connection, hook, cursor=cursor, spent_until=spend(*bucket, len(found)))


def _plan_email(
    connection: sa.Connection, settings: Settings, address: Subscription, ids: Ids, name: str, now: float
) -> None:
    zone = ZoneInfo(offices.load(connection, ids).time_zone or settings.time_zone)
    composer = Composer(settings, address, name, zone, now)
    news, held = _news(connection, address, ids), t.waiting.c.subscription_id == address.id
    unlisted = ~sa.exists().where(held, t.waiting.c.item_id == t.items.c.id)
    arrivals = sa.select(sa.literal(address.id), t.items.c.id).where(news, unlisted)
    connection.execute(t.waiting.insert().from_select(["subscription_id", "item_id"], arrivals))
    changes: dict[str, float] = {"cursor": max(inbox.latest_change(connection, ids), address.cursor)}

    def take(query: sa.Executable) -> list[inbox.Item]:
        taken = inbox.fetch(connection, query)
        connection.execute(t.waiting.delete().where(held, t.waiting.c.item_id.in_([item.id for item in taken])))
        return taken

    # While mail is not getting out, notifications wait as they are, and so do not pile up as messages.
    stuck = _queued(connection, address) if address.failures else 0
    ranked = ITEMS.order_by(t.items.c.backfill, t.items.c.score.desc(), t.items.c.id)
    if address.schedule == "immediate" and not stuck:
        bucket = address.spent_until, now, settings.emails_per_hour, 3600
        fresh = t.items.c.backfill.is_(False), t.items.c.arrived > now - _FRESH_SECONDS
        urgent = take(ranked.where(news, *fresh).limit(allowance(*bucket)))
        _record(connection, address, map(composer.alert, urgent), now)
        changes["spent_until"] = spend(*bucket, len(urgent))
    if address.next_digest is None or address.next_digest <= now:
        listed = ranked.join(t.waiting, t.waiting.c.item_id == t.items.c.id).where(held)
        if (
            address.next_digest
            and stuck <= settings.emails_per_hour
            and (best := take(listed.limit(settings.digest_size)))
        ):
            more = connection.execute(sa.select(sa.func.count()).where(held)).scalar_one()
            _record(connection, address, [composer.digest(best, more, address.next_digest)], now)
        weekday = address.weekday if address.schedule == "weekly" else None
        changes["next_digest"] = next_digest(now, zone, address.hour, weekday)
    subscriptions.change(connection, address, **changes)


def _news(connection: sa.Connection, subscription: Subscription, ids: Ids) -> sa.ColumnElement[bool]:
    """The items with a version that the subscription has not met. The test of `change` lets the index narrow them."""
    return (
        inbox.owned(connection, ids)
        & (t.items.c.change > subscription.cursor)
        & (t.items.c.alert > subscription.cursor)
    )


def _queued(connection: sa.Connection, subscription: Subscription) -> int:
    return connection.execute(
        sa.select(sa.func.count()).where(t.outbox.c.subscription_id == subscription.id)
    ).scalar_one()


def _record(connection: sa.Connection, to: Subscription, messages: Iterable[tuple[str, bytes]], now: float) -> None:
    common = {"subscription_id": to.id, "created": now, "attempts": 0, "not_before": 0}
    if rows := [common | {"message_id": message_id, "body": body} for message_id, body in messages]:
        connection.execute(t.outbox.insert(), rows)
