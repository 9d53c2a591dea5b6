"""One installation: its data folder and bus, and the ways to run its commands and services against the clock."""

import datetime as dt
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

from streamfilter.bus import Outgoing, open_bus
from streamfilter.bus.dead_letters import position, read_dead_letters
from streamfilter.delivery import subscriptions
from streamfilter.delivery.service import deliver
from streamfilter.filter import GROUP
from streamfilter.filter import service as filter_service
from streamfilter.inbox import tables
from streamfilter.inbox.database import Database
from streamfilter.ingest import service as ingest_service
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.settings import Settings
from tests.offices import MailServer, Site, event, in_background, publish, until
from trainer import service as trainer_service

_PATIENCE_SECONDS = 600


class System(ExitStack):
    """A command runs as a process of its own. A service runs on a thread, and is timed until its work is done."""

    def __init__(self, timed, **settings) -> None:
        super().__init__()
        self._timed, self.settings = timed, Settings(models=None, **settings)
        self._environment = {f"STREAMFILTER_{name.upper()}": str(value) for name, value in settings.items() if value}
        self.store = ModelStore(self.settings.models_location)
        self.seconds: dict[str, float] = {}
        """What `publish`, `filter` and `deliver` took to fill it."""

    @cached_property
    def bus(self):
        return self.enter_context(open_bus(self.settings))

    @cached_property
    def site(self) -> Site:
        """`serve`. It only queues mail, and nothing here sends that."""
        site = self.enter_context(Site(self.settings.model_copy(update={"smtp_host": "127.0.0.1"})))
        until(lambda: site.state.watcher.model)
        topic = self.bus.topics.routings
        with self.bus.reader(topic, start={0: self.bus.bounds(topic)[0][1] - 1}) as reader:
            last = next(reader.drain()).key
        days = site.state._preview._days  # it reads the routings on a thread, which would slow the first pages
        until(lambda: any(last in day.documents for day in list(days.values())), _PATIENCE_SECONDS)
        return site

    @property
    def dead_letter(self) -> str:
        """The source of the first."""
        return position(next(read_dead_letters(self.bus))[1])

    def command(self, *words) -> float:
        def run():
            call, environment = [sys.executable, "-m", "streamfilter", *map(str, words)], os.environ | self._environment
            done = subprocess.run(call, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
            if done.returncode:
                raise RuntimeError(f"{' '.join(call[3:])} failed: {done.stderr.decode()}")

        return self._timed(run)

    def enrol(self, *records) -> None:
        self.bus.publish(member_message(self.bus.topics.members, record) for record in records)

    def serve_model(self, store: Path) -> None:
        self.store.publish(ModelStore(store).load())

    def route(self, file: Path, unreadable: int = 0) -> float:
        """Publish a file of documents, and give the time that a filter takes over them."""
        topic = self.bus.topics.documents
        self.seconds["publish"] = self.command("publish", "documents", file)
        self.bus.publish(Outgoing(topic, f"broken-{n}", b"{") for n in range(unreadable))
        done = lambda _: not any(self.bus.group_lag(topic, GROUP).values())  # noqa: E731
        self.seconds["filter"] = self.service(filter_service.serve, done)
        return self.seconds["filter"]

    def deliver(self) -> float:
        """Store all that was routed in the inboxes and the archive."""
        notifications, documents = map(self.count, (self.bus.topics.notifications, self.bus.topics.routings))
        with Database(self.settings) as database:

            def done(metric):
                if (metric("streamfilter_inbox_stored_total") or 0) < notifications:
                    return False
                with database.reading() as connection:
                    rows = (sa.select(sa.func.count()).select_from(one) for one in (tables.archive, tables.outcomes))
                    return min(map(connection.scalar, rows)) >= documents

            self.seconds["deliver"] = self.service(deliver, done)
        return self.seconds["deliver"]

    def mail(self, offices: int) -> float:
        """Send one alert to each office's address, through a mail server on this machine."""
        mp_ids, server = [f"seat-{n}" for n in range(offices)], MailServer()
        server.start()
        self.callback(server.stop)
        with Database(self.settings) as database:
            for mp_id in mp_ids:
                address = f"office@{mp_id}.example"
                subscriptions.add(
                    database, (mp_id,), "email", address, name=mp_id, schedule="immediate", confirmed=True
                )
        publish(self.bus, *(event(mp_id, date=dt.date.today()) for mp_id in mp_ids))
        return self.service(deliver, lambda _: len(server.mail) >= offices, **server.settings)

    def watch(self, kind: str, folder: Path) -> float:
        files, labels = len(list(folder.iterdir())), {"source": "folder", "outcome": "published"}
        done = lambda metric: (metric("streamfilter_ingest_records_total", labels) or 0) >= files  # noqa: E731
        return self.service(ingest_service.serve, done, watch_settle=0.01, **{f"watch_{kind}": folder})

    def learn(self, file: Path) -> float:
        """Publish a file of speeches, and give the time until the trainer has a model of them."""
        self.command("publish", "interventions", file)
        return self.service(trainer_service.serve, lambda _: self.store.current(), retrain_quiet=0.1)

    def service(self, serve, done, **settings) -> float:
        """The time from a service's start until `done`, which is given a way to read its metrics."""
        with ExitStack() as stack:

            def work():
                service = stack.enter_context(
                    in_background(serve, self.settings.model_copy(update=settings), wait=False)
                )
                until(lambda: done(service.registry.get_sample_value), _PATIENCE_SECONDS)

            return self._timed(work)

    def count(self, topic: str) -> int:
        with self.bus.reader(topic) as reader:
            return sum(1 for _ in reader.drain())
