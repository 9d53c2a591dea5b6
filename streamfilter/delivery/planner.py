"""Decides what each subscription is sent, and records it in the outbox. Nothing here touches the network."""

import datetime as dt
from collections.abc import Iterable, Sequence
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from streamfilter.delivery import subscriptions
from streamfilter.delivery.channels import CHANNELS, DigestChannel, Message, Recipient
from streamfilter.delivery.subscriptions import QUEUED, STANDING, Subscription
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox import offices, people
from streamfilter.inbox import tables as t
from streamfilter.inbox.database import Database
from streamfilter.inbox.notifications import ITEMS
from streamfilter.inbox.offices import Ids
from streamfilter.locales.local import first_known, reading_in
from streamfilter.members import Directory
from streamfilter.members.admission import barred
from streamfilter.settings import Settings

MAX_QUEUED = 100
"""An endpoint that is down gets no more than this in the outbox. The rest stay behind its cursor."""
_FRESH_SECONDS = 86_400
"""An older notification, as after an outage, is no longer sent on its own."""


class Planner:
    """Turns new inbox items into messages in the outbox, within each channel's rate and each office's schedule."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        made = {name: channel(settings) for name, channel in CHANNELS.items()}
        self.channels = {name: channel for name, channel in made.items() if not channel.missing_setting}
        """Those that are set up."""

    def active(self, now: float) -> sa.ColumnElement[bool]:
        """The subscriptions that are neither stopped, paused nor held, and whose channel is set up."""
        columns, paused = t.subscriptions.c, sa.select(t.offices.c.mp_id).where(t.offices.c.paused_until > now)
        pausable = [name for name, channel in self.channels.items() if channel.digests]
        resting = columns.channel.in_(pausable) & columns.mp_id.in_(paused)
        held = sa.exists().where(t.staff.c.token_id == columns.owner, t.staff.c.unlisted).correlate_except(t.staff)
        return sa.and_(columns.stopped.is_(None), columns.channel.in_(self.channels), ~resting, ~held)

    def due(self, directory: Directory, now: float) -> list[int]:
        """The subscriptions for which `plan` has something to do."""
        queue = t.outbox.c.subscription_id
        with self._database.reading() as connection:
            queued = {
                row[0]: row[1]
                for row in connection.execute(sa.select(queue, sa.func.count()).where(QUEUED).group_by(queue))
            }
            rows = connection.execute(t.subscriptions.select().where(self.active(now))).all()
            latest = {row.mp_id: row.change for row in connection.execute(t.inboxes.select())} if rows else {}
        return [
            one.id
            for one in map(Subscription._make, rows)
            if (self.channels[one.channel].digests and (one.next_digest or 0) <= now)
            or any(latest.get(i, 0) > one.cursor for i in directory.ids_of(one.mp_id))
            if not self._backed_up(one, queued.get(one.id, 0)) and not barred(directory, one.mp_id)
        ]

    def _backed_up(self, one: Subscription, queued: int) -> bool:
        """Whether its messages are not getting out. New items then stay behind its cursor, and do not pile up."""
        channel = self.channels[one.channel]
        return queued >= (min(channel.rate.limit, MAX_QUEUED) if channel.digests and one.failures else MAX_QUEUED)

    def plan(self, directory: Directory, number: int, now: float) -> None:
        """Record what one subscription is due. It is read under the write lock, so no two processes plan it twice."""
        with self._database.writing() as connection:
            one = subscriptions.get(connection, id=number)
            if one is None or one.stopped:
                return
            ids, entry = directory.ids_of(one.mp_id), directory.entry(one.mp_id)
            if ids[1:]:  # a target that was subscribed under two of the member's ids gets each item once
                same = {"channel": one.channel, "target": one.target, "stopped": None}
                furthest = sa.select(sa.func.max(t.subscriptions.c.cursor)).filter_by(**same)
                one = one._replace(cursor=connection.scalar(furthest.where(t.subscriptions.c.mp_id.in_(ids))) or 0)
            zone = ZoneInfo(offices.load(connection, ids).time_zone or self._settings.time_zone)
            name, local = (entry and entry.name) or one.name, dt.datetime.fromtimestamp(now, zone)
            plan = self._on_schedule if self.channels[one.channel].digests else self._in_order
            chosen = people.language_for(
                connection, ids, one.target if self.channels[one.channel].confirms else None, one.owner
            )
            with reading_in(first_known(chosen, self._settings.reader_language)):
                changes = plan(connection, one, ids, Recipient(one.target, one.secret, name, one.schedule, local), now)
            subscriptions.change(
                connection, one, **{"cursor": max(inbox.latest_change(connection, ids), one.cursor)} | changes
            )

    def _in_order(
        self, connection: sa.Connection, one: Subscription, ids: Ids, to: Recipient, now: float
    ) -> dict[str, float]:
        """Record each new item as its own message, as fast as the rate allows. Returns the columns that change."""
        channel = self.channels[one.channel]
        if (room := min(channel.rate.allowance(one.spent_until, now), MAX_QUEUED - _queued(connection, one))) <= 0:
            return {"cursor": one.cursor}
        found = inbox.fetch(connection, ITEMS.where(_news(connection, one, ids)).order_by(t.items.c.alert).limit(room))
        _record(connection, one, [(channel.alert(to, item), [item]) for item in found], now)
        changes = {"spent_until": channel.rate.spend(one.spent_until, now, len(found))}
        return changes | ({"cursor": found[-1].alert} if len(found) == room else {})

    def _on_schedule(
        self, connection: sa.Connection, one: Subscription, ids: Ids, to: Recipient, now: float
    ) -> dict[str, float]:
        """Record the alerts and the digest that are due; the rest wait. Returns the columns that change."""
        channel, changes = self.channels[one.channel], {}
        assert isinstance(channel, DigestChannel)
        news, held = _news(connection, one, ids), t.waiting.c.subscription_id == one.id
        unlisted = ~sa.exists().where(held, t.waiting.c.item_id == t.items.c.id)
        arrivals = sa.select(sa.literal(one.id), t.items.c.id).where(news, unlisted)
        if ids[1:]:  # an arrival under one of the member's ids replaces the same document waiting under another
            arrived, same = sa.select(t.items.c.document_key).where(news), t.items.alias()
            replaced = sa.select(same.c.id).where(same.c.document_key.in_(arrived), same.c.mp_id.in_(ids))
            connection.execute(t.waiting.delete().where(held, t.waiting.c.item_id.in_(replaced)))
        connection.execute(t.waiting.insert().from_select(["subscription_id", "item_id"], arrivals))

        def take(query: sa.Executable) -> list[inbox.Item]:
            taken = inbox.fetch(connection, query)
            connection.execute(t.waiting.delete().where(held, t.waiting.c.item_id.in_([item.id for item in taken])))
            return taken

        ranked = ITEMS.order_by(t.items.c.backfill, t.items.c.score.desc(), t.items.c.id)
        if one.schedule == "immediate":
            office = offices.load(connection, ids)
            earliest = max(now - _FRESH_SECONDS, office.paused_until or 0)
            fresh = (
                t.items.c.backfill.is_(False),
                t.items.c.arrived > earliest,
                t.items.c.alert > (office.held_through or 0),
            )
            urgent = take(ranked.where(news, *fresh).limit(channel.rate.allowance(one.spent_until, now)))
            _record(connection, one, [(channel.alert(to, item), [item]) for item in urgent], now)
            changes["spent_until"] = channel.rate.spend(one.spent_until, now, len(urgent))
        if one.next_digest is None or one.next_digest <= now:
            listed = ranked.join(t.waiting, t.waiting.c.item_id == t.items.c.id).where(held, STANDING)
            if one.next_digest and (best := take(listed.limit(self._settings.digest_size))):
                more = connection.execute(sa.select(sa.func.count()).where(held, STANDING)).scalar_one()
                _record(connection, one, [(channel.digest(to, best, more, one.next_digest), best)], now)
            changes["next_digest"] = one.digest_after(now, to.now.tzinfo)
        return changes


def _news(connection: sa.Connection, subscription: Subscription, ids: Ids) -> sa.ColumnElement[bool]:
    """The items with a version that the subscription has not met. The test of `change` lets the index narrow them."""
    return (
        inbox.owned(connection, ids)
        & (t.items.c.change > subscription.cursor)
        & (t.items.c.alert > subscription.cursor)
    )


def _queued(connection: sa.Connection, subscription: Subscription) -> int:
    return connection.execute(
        sa.select(sa.func.count()).where(t.outbox.c.subscription_id == subscription.id, QUEUED)
    ).scalar_one()


def _record(
    connection: sa.Connection, to: Subscription, messages: Iterable[tuple[Message, Sequence[inbox.Item]]], now: float
) -> None:
    """Put messages in the outbox, each with the items that it tells of."""
    common = {"subscription_id": to.id, "created": now, "attempts": 0, "not_before": 0}
    rows = [
        common
        | {"message_id": one.id, "body": one.body, "notifications": len(told), "alert": max(i.alert for i in told)}
        | {"item_ids": " ".join(str(item.id) for item in told)}
        for one, told in messages
    ]
    if rows:
        connection.execute(t.outbox.insert(), rows)
