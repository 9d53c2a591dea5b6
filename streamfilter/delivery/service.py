"""The `deliver` service: one thread stores what the bus brings, another plans and sends, a third feeds a backfill."""

import logging
import threading
import time
from contextlib import ExitStack, closing

from prometheus_client import Counter, Gauge

from streamfilter.bus import Bus, Reader, open_bus
from streamfilter.delivery.archivist import Archivist, keep_tidy
from streamfilter.delivery.backfill import BackfillFeeder
from streamfilter.delivery.channels import CHANNELS
from streamfilter.delivery.link_mailer import LinkMailer
from streamfilter.delivery.sender import Sender
from streamfilter.errors import BusError
from streamfilter.inbox import health, intake, offices, positions, staff
from streamfilter.inbox.database import Database, DatabaseError
from streamfilter.members.cache import RosterCache
from streamfilter.runtime import Service
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

BATCH = 5000
"""The most messages in one transaction, for which every other writer waits."""
_CATCH_UP_SECONDS = 30
"""Sending waits this long at most for a backlog to be stored, so that an overdue digest is a full one."""
_LAG_SECONDS = 2
_PROBE_SECONDS = 10


def deliver(settings: Settings, service: Service) -> None:
    """Work until the service is stopped. Outages of the bus and of the database are waited out."""
    with Database(settings) as database:
        service.caches.append(database.drop_caches)
        Deliverer(database, settings, service).run()


class Deliverer:
    """The service's loops. Its positions are in the database, not a consumer group, so a second process is a spare."""

    def __init__(self, database: Database, settings: Settings, service: Service) -> None:
        self._database, self._settings, self._service = database, settings, service
        self._roster = RosterCache()
        self._caught_up, self._arrived = threading.Event(), threading.Event()
        self._feeder = BackfillFeeder(database, settings, service)
        self._latest_change = 0
        self._bus_trouble: BusError | None = None
        registry = service.registry
        self._stored = Counter("streamfilter_inbox_stored_total", "New and amended inbox items.", registry=registry)
        self._skipped = Counter(
            "streamfilter_inbox_skipped_total", "Notifications that changed no inbox.", ["reason"], registry=registry
        )
        self._lag = Gauge("streamfilter_delivery_lag", "Notifications not yet stored.", registry=registry)
        self._outages = Counter(
            "streamfilter_delivery_outages_total", "Failures to reach the bus or the database.", registry=registry
        )

    def run(self) -> None:
        service = self._service
        for name, channel in CHANNELS.items():
            if missing := channel(self._settings).missing_setting:
                log.info("%s is not set, so no %s is sent", missing, name)
            elif channel.digests and not self._settings.public_url:
                log.warning("public_url is not set, so links in %s lead to %s", name, self._settings.site_url)
        senders = [threading.Thread(target=self._send, name="sender")]
        senders += [threading.Thread(target=self._mail_links, name="links")] * bool(self._settings.smtp_host)
        senders.append(threading.Thread(target=self._feeder.run, name="backfill"))
        for sender in senders:
            sender.start()
        threading.Thread(target=self._probe, name="bus-probe", daemon=True).start()
        threading.Thread(target=keep_tidy, args=[self._database, self._settings, service], daemon=True).start()
        try:
            while not service.stopping.is_set():
                service.beat()
                try:
                    with open_bus(self._settings) as bus:
                        self._follow(bus)
                except (BusError, DatabaseError) as error:
                    self._outages.inc()
                    health.report(service, self._settings, error)
                    service.stopping.wait(1)
        finally:
            service.stopping.set()
            for sender in senders:
                sender.join()

    def _follow(self, bus: Bus) -> None:
        """Store what the topics bring, from the positions in the database. After any fault, it starts there again."""
        database, settings, service = self._database, self._settings, self._service
        self._latest_change = database.ping()
        with ExitStack() as stack:

            def resume(topic: str) -> Reader:
                start = positions.resume(database, bus, positions.source(settings, topic), topic)
                return stack.enter_context(bus.reader(topic, start=start))

            notifications, routings = resume(bus.topics.notifications), resume(bus.topics.routings)
            archivist = Archivist(database, settings, bus.topics, resume)
            members = stack.enter_context(bus.reader(bus.topics.members))
            self._roster.load(members.drain())
            self._follow_roster()
            service.ready()
            started, measured, busy = time.monotonic(), 0.0, False
            while not service.stopping.is_set():
                service.beat()
                texts = routings.poll(0)
                messages = notifications.poll(0 if texts or busy else 0.02 if self._feeder.in_flight else 0.25)
                polled = time.monotonic()
                for start in range(0, len(texts), BATCH):
                    intake.store_routings(database, settings, texts[start : start + BATCH])
                busy = archivist.step()  # after the poll, so that a reinstatement is stored before what it sends
                if self._roster.apply(members.poll(0)):
                    self._follow_roster()
                for start in range(0, len(messages), BATCH):
                    self._check_database()
                    counts = intake.store_notifications(
                        database, settings, messages[start : start + BATCH], self._roster.directory
                    )
                    self._check_database()
                    self._arrived.set()
                    self._stored.inc(counts.pop("stored"))
                    for reason, count in counts.items():
                        self._skipped.labels(reason).inc(count)
                self._feeder.stored(
                    {
                        bus.topics.documents: archivist.positions(),
                        bus.topics.notifications: notifications.positions(),
                        bus.topics.routings: routings.positions(),
                    },
                    (time.monotonic() - polled) * bool(texts or messages or busy),
                )
                if not self._caught_up.is_set() or time.monotonic() - measured > _LAG_SECONDS:
                    measured, lag = time.monotonic(), sum(notifications.lag().values())
                    self._lag.set(lag)
                    self._check_database()  # so that /readyz shows an outage on a quiet day too
                    health.report(service, settings, self._bus_trouble)
                    if not lag or measured - started > _CATCH_UP_SECONDS:
                        self._caught_up.set()

    def _check_database(self) -> None:
        """After a restore under a running service, reading must go back to the restored positions."""
        before, self._latest_change = self._latest_change, self._database.ping()
        if self._latest_change < before:
            raise DatabaseError("the inbox database went back to an earlier state: catching up")

    def _probe(self) -> None:
        """Check that the broker answers: to a reader, its outage looks like a quiet day."""
        stopping = self._service.stopping
        while not stopping.wait(_PROBE_SECONDS):
            try:
                with open_bus(self._settings) as bus:
                    while not stopping.is_set():
                        bus.bounds(bus.topics.notifications)
                        self._bus_trouble = None
                        stopping.wait(_PROBE_SECONDS)
            except BusError as error:
                self._outages.inc()
                self._bus_trouble = error

    def _follow_roster(self) -> None:
        self._erase()
        staff.follow_roster(self._database, self._roster.directory)

    def _erase(self) -> None:
        """Erase those whom the roster marks, in case `members erase` missed this database or it was restored."""
        with self._database.reading() as connection:
            done = offices.erased_ids(connection)
        for mp_id in self._roster.directory.erased - done:
            offices.erase(self._database, mp_id)

    def _mail_links(self) -> None:
        mailer, more = LinkMailer(self._database, self._settings, self._roster), False
        while not self._service.stopping.wait(0 if more else 0.5):
            more = False
            try:
                more = self._roster.loaded and mailer.step()
            except DatabaseError:
                self._outages.inc()
            except Exception:  # the links stay queued
                log.exception("cannot mail links")

    def _send(self) -> None:
        stopping, started = self._service.stopping, time.monotonic()
        with closing(Sender(self._database, self._settings, self._service, self._roster)) as sender:
            while not stopping.wait(0.02):
                self._arrived.wait(0.5)
                self._arrived.clear()
                if self._roster.loaded and (self._caught_up.is_set() or time.monotonic() - started > _CATCH_UP_SECONDS):
                    try:
                        sender.step()
                    except DatabaseError:
                        self._outages.inc()
                    except Exception:  # the outbox keeps everything, so the next step can make up for this one
                        log.exception("cannot send")
