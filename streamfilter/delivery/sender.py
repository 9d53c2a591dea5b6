"""Sends what the outbox holds: lease the subscription, send, and only then delete the message."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from prometheus_client import Counter, Gauge

from streamfilter.delivery import subscriptions
from streamfilter.delivery.channels import CHANNELS, Message, SendError
from streamfilter.delivery.planner import Planner
from streamfilter.delivery.recall import recall
from streamfilter.delivery.schedule import retry_delay
from streamfilter.delivery.subscriptions import QUEUED, Subscription
from streamfilter.inbox import tables as t
from streamfilter.inbox.database import Database, DatabaseError
from streamfilter.members.admission import barred
from streamfilter.members.cache import RosterCache
from streamfilter.runtime import Service
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

LEASE_SECONDS = 30
"""A subscription whose sender died is taken over after this long. A live process keeps renewing its leases."""
_LONGEST_BACKOFF = 300
"""For a whole subscription. One message that is always refused backs off further, and so holds up no other."""
_MOST_REFUSALS = 10
"""After this many refused messages in a row, the fault is taken to be the target's, and the subscription stops."""
_BATCH = 20
"""Messages sent to one subscription before its thread is offered to another."""


class Sender:
    """Plans and sends, each time `step` is called. Any number of processes may do so on one database."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        service: Service,
        roster: RosterCache,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._database, self._service, self._roster, self._clock = database, service, roster, clock
        self._planner = Planner(database, settings)
        self._pools = {name: ThreadPoolExecutor(channel.threads, name) for name, channel in CHANNELS.items()}
        self._busy: dict[int, Future[None]] = {}
        self._leases: dict[int, float] = {}
        labels: dict[str, Any] = {"labelnames": ["channel"], "registry": service.registry}
        self._pending = Gauge("streamfilter_deliveries_pending", "Messages recorded and not yet sent.", **labels)
        self._oldest = Gauge("streamfilter_deliveries_oldest_seconds", "The age of the oldest of those.", **labels)
        self._attempts = Counter(
            "streamfilter_deliveries_total", "Attempts to send.", ["channel", "outcome"], registry=service.registry
        )
        for name in CHANNELS:
            self._attempts.labels(name, "sent"), self._attempts.labels(name, "failed")

    def step(self) -> list[Future[None]]:
        """Plan, and start a sender for each subscription that has something due. Returns the senders at work."""
        directory = self._roster.directory
        for number in self._planner.due(directory, self._clock()):
            if self._service.stopping.is_set():
                break
            self._renew()
            try:
                self._planner.plan(directory, number, self._clock())
            except DatabaseError:
                raise
            except Exception:  # whatever is wrong with one subscription, the others go on
                log.exception("cannot plan subscription %d", number)
        self._renew()
        self._busy = {number: sender for number, sender in self._busy.items() if not sender.done()}
        ready = sa.select(*t.subscriptions.c["id", "mp_id", "channel"]).where(self._ready(self._clock()))
        with self._database.reading() as connection:
            rows = connection.execute(ready).all()
            self._measure(connection)
        for number, mp_id, channel in rows:
            if number not in self._busy and not barred(directory, mp_id):
                self._busy[number] = self._pools[channel].submit(self._drain, number)
        return list(self._busy.values())

    def close(self) -> None:
        """Let the attempts that are under way end, so that what they sent is marked."""
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)
        # A slow server can outlast a lease, and a spare process would then send the message again.
        while wait([sender for sender in self._busy.values() if not sender.cancelled()], 0.5).not_done:
            with suppress(DatabaseError):
                self._renew()

    def _ready(self, now: float) -> sa.ColumnElement[bool]:
        has_message = t.subscriptions.c.id.in_(sa.select(t.outbox.c.subscription_id).where(*_sendable(now)))
        return sa.and_(self._planner.active(now), t.subscriptions.c.not_before <= now, has_message)

    def _drain(self, number: int) -> None:
        try:
            for _ in range(_BATCH):
                if self._service.stopping.is_set() or not self._send_one(number):
                    break
        except DatabaseError as error:
            log.warning("subscription %d: %s", number, error)
        except Exception:  # nobody reads a sender's result
            log.exception("cannot send to subscription %d", number)
        finally:
            self._leases.pop(number, None)

    def _send_one(self, number: int) -> bool:
        with self._database.writing() as connection:
            now = self._clock()
            lease = t.subscriptions.update().filter_by(id=number).where(self._ready(now))
            row = connection.execute(lease.values(not_before=now + LEASE_SECONDS).returning(t.subscriptions)).first()
            if row is None:
                return False
            subscription, self._leases[number] = Subscription._make(row), now
            queue = t.outbox.select().filter_by(subscription_id=number).where(*_sendable(now))
            message = connection.execute(queue.order_by(t.outbox.c.attempts, t.outbox.c.id).limit(1)).one()
            if recall(connection, subscription, message):
                del self._leases[number]
                subscriptions.change(connection, subscription, not_before=0)
                return True
        failure = self._attempt(subscription, Message(message.message_id, message.body))
        self._attempts.labels(subscription.channel, "failed" if failure else "sent").inc()
        while True:
            try:
                self._mark(subscription, message, failure)
                return failure is None or failure.refused
            except DatabaseError:  # giving up here would send the message again
                if self._service.stopping.wait(1):
                    raise

    def _attempt(self, subscription: Subscription, message: Message) -> SendError | None:
        try:
            self._planner.channels[subscription.channel].send(subscription.target, subscription.secret, message)
        except SendError as error:
            log.warning("%s subscription %d: %s", subscription.channel, subscription.id, error)
            return error
        except Exception:  # a fault of ours still backs off, and keeps the message
            log.exception("%s subscription %d failed", subscription.channel, subscription.id)
            return SendError("an internal error, which the operator's log describes")
        return None

    def _mark(self, subscription: Subscription, message: sa.Row[Any], failure: SendError | None) -> None:
        with self._database.writing() as connection:
            now = self._clock()
            self._leases.pop(subscription.id, None)
            if failure is None:
                connection.execute(t.outbox.delete().filter_by(id=message.id))
                subscriptions.change(connection, subscription, not_before=0, failures=0, last_error=None, last_sent=now)
                return
            attempts, failures = message.attempts + 1, subscription.failures + 1
            longest = self._planner.channels[subscription.channel].longest_retry
            refusal = str(failure) if failure.refused else None
            retry = {"attempts": attempts, "not_before": now + retry_delay(attempts, longest), "refusal": refusal}
            connection.execute(t.outbox.update().filter_by(id=message.id).values(retry))
            backoff = max(retry_delay(failures, min(longest, _LONGEST_BACKOFF)), failure.retry_after)
            back = now if refusal else now + backoff
            subscriptions.change(connection, subscription, not_before=back, failures=failures, last_error=str(failure))
            refusals = sa.select(sa.func.count()).where(t.outbox.c.subscription_id == subscription.id, ~QUEUED)
            if failure.final or min(failures, connection.execute(refusals).scalar_one()) >= _MOST_REFUSALS:
                stop = t.subscriptions.update().filter_by(id=subscription.id, stopped=None)
                connection.execute(stop.values(stopped="gone"))

    def _renew(self) -> None:
        now = self._clock()
        if any(now - taken > LEASE_SECONDS / 3 for taken in list(self._leases.values())):
            with self._database.writing() as connection:
                held = t.subscriptions.c.id.in_(list(self._leases))
                connection.execute(t.subscriptions.update().where(held).values(not_before=now + LEASE_SECONDS))
                self._leases.update(dict.fromkeys(list(self._leases), now))

    def _measure(self, connection: sa.Connection) -> None:
        now, channel = self._clock(), t.subscriptions.c.channel
        totals = sa.select(channel, sa.func.count(), sa.func.min(t.outbox.c.created)).join(t.outbox).group_by(channel)
        found = {row[0]: row[1:] for row in connection.execute(totals.where(self._planner.active(now), QUEUED))}
        for name in CHANNELS:
            count, oldest = found.get(name, (0, now))
            self._pending.labels(name).set(count)
            self._oldest.labels(name).set(now - oldest)


def _sendable(now: float) -> tuple[sa.ColumnElement[bool], ...]:
    return QUEUED, t.outbox.c.not_before <= now
