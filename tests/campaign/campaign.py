"""Start the system, keep documents flowing, apply the faults one after another, and judge the result."""

import bisect
import functools
import itertools
import json
import time
import uuid
from contextlib import ExitStack, suppress
from random import Random
from typing import NamedTuple

import psycopg

from streamfilter.bus import open_bus
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from streamfilter.settings import Settings
from tests.broker.cluster import Cluster
from tests.broker.proxy import Proxy
from tests.bus.helpers import until
from tests.campaign.checker import check
from tests.campaign.faults import STEPS
from tests.campaign.system import PATIENCE, Process
from tests.campaign.traffic import Feeder, Observer
from tests.campaign.workload import COMBINING_MARKS
from tests.postgres import Postgres

_SECONDS_A_FAULT = 4.5
STALL_SECONDS = 30


class Plan(NamedTuple):
    faults: list
    documents: int
    """At least so many: they keep coming until the last fault is over."""
    seed: int = 0
    filters: int = 3
    brokers: int | str = 3
    """How many to start, or the address of a running one, which no fault may then touch."""
    transactions: bool = True
    session_timeout: float = Settings.model_fields["kafka_session_timeout"].default


class Result(NamedTuple):
    violations: dict
    documents: int
    backfill: int
    dead_letters: int
    notifications: int
    models: int
    delays: list
    """For each fault, the longest that a document routed during it had waited, in seconds."""


def run(plan, workload, folder, report=lambda line: None):
    with ExitStack() as stack:
        campaign = Campaign(plan, workload, folder, stack)
        starts = []
        for number, fault in enumerate(plan.faults, 1):
            starts.append(time.monotonic())
            fault(campaign)
            campaign.wait_until_routed(after=0.5)
            report(f"{number:4} {fault.__name__:20} {time.monotonic() - starts[-1]:5.1f} s")
        return campaign.finish(starts)


class Campaign:
    """What the faults act on. Each service reaches the brokers through a proxy of its own."""

    def __init__(self, plan, workload, folder, stack):
        self.plan, self.workload, self.folder = plan, workload, folder
        self.random, self.steps = Random(plan.seed), itertools.cycle(STEPS)
        self._documents = [*workload.documents, COMBINING_MARKS]
        self.models = itertools.cycle(workload.models)
        self.store = ModelStore(folder / "models")
        self.store.publish(next(self.models))
        if isinstance(address := plan.brokers, int):
            self.cluster = stack.enter_context(Cluster(folder / "kafka", plan.brokers))
            until(self.cluster.in_sync, PATIENCE, every=0.5)
            address = self.cluster.address
        self.postgres = stack.enter_context(Postgres())
        self._database = self.postgres.create_database()
        prefix = f"campaign-{uuid.uuid4().hex[:8]}."
        settings = {"kafka": address, "topic_prefix": prefix, "data_dir": folder}
        settings |= {"kafka_session_timeout": plan.session_timeout}
        self._bus = stack.enter_context(open_bus(Settings(**settings)))

        def start(name, arguments, **own):
            process = Process(name, folder, arguments, settings | own)
            stack.callback(process.kill)
            return process

        program = "tests.campaign.fragile_filter" if plan.transactions else "tests.campaign.unsafe_filter"
        self.filters = []
        for name in (f"filter-{number}" for number in range(plan.filters)):
            proxy = stack.enter_context(Proxy(address))
            self.filters.append(
                (
                    start(
                        name,
                        [program, "filter", f"--instance={name}"],
                        kafka=proxy.address,
                        stall_seconds=STALL_SECONDS,
                    ),
                    proxy,
                )
            )
        self.deliver_proxy = proxy = stack.enter_context(Proxy(address))
        self.deliver = start("deliver", ["streamfilter", "deliver"], kafka=proxy.address, database_url=self._database)
        self._processes = [self.deliver, *(process for process, _ in self.filters)]
        for process in self._processes:
            process.wait_until_ready()

        self._seen = Observer(address, prefix)
        self._seen.start()
        stack.callback(self._seen.close)
        rate = max(50, plan.documents / (_SECONDS_A_FAULT * max(1, len(plan.faults))))
        self.feeder = Feeder(address, prefix, self._documents, rate)
        self.feeder.start()
        stack.callback(self.feeder.stopping.set)
        self._done = 0
        self.wait_until_routed(after=1)

    def wait_until_routed(self, after):
        """Let more documents in for a moment, so that every partition has some, and wait for all sent so far."""
        time.sleep(after)
        keys = list(self.feeder.sent)[self._done :]
        try:
            until(lambda: all(key in self._seen.first_seen for key in reversed(keys)), PATIENCE, every=0.05)
        except AssertionError:
            for process in self._processes:
                process.require_alive()
            missing = [key for key in keys if key not in self._seen.first_seen]
            raise RuntimeError(f"{len(missing)} documents were lost or are stuck, such as {missing[:3]}") from None
        self._done += len(keys)

    def wait_until_archived(self, backfill=False):
        """Wait for `deliver` to index the texts sent so far, however long that takes while it makes progress."""
        sent = self.feeder.sent | (self.feeder.backfill if backfill else {})
        due = sum(source is not None for _, source in sent.values())

        def archived():
            return self._query("SELECT count(*) FROM archive")[0][0]

        while (count := archived()) < due:
            until(lambda: archived() > count, PATIENCE, every=0.5)

    def restart_until_done(self, key):
        """Restart each filter that ends, as a supervisor would, until this document has been dealt with."""

        def done():
            for process, _ in self.filters:
                if process.child.poll() is not None:
                    process.start()
            return key in self._seen.first_seen

        until(done, 3 * PATIENCE, every=0.05)
        for process, _ in self.filters:
            process.wait_until_ready()

    def finish(self, starts):
        ended = time.monotonic()
        self.feeder.rate = max(self.feeder.rate, 400)
        while len(self.feeder.sent) < self.plan.documents and self.feeder.is_alive():
            self.wait_until_routed(after=0.5)
        self.feeder.finish()
        self.wait_until_routed(after=0)
        with suppress(AssertionError):  # the checker names what is missing
            self.wait_until_archived(backfill=True)
            until(lambda: self.feeder.backfill.keys() <= self._seen.first_seen.keys(), 3 * PATIENCE, every=0.2)
        # A repeat would come late, so wait until no filter has anything left to do.
        until(lambda: not any(self._bus.group_lag(self._bus.topics.documents, "filter").values()), PATIENCE)
        until(self._seen.at_end, PATIENCE, every=0.2)
        seen, sent = self._seen, self.feeder.sent
        due = len({notification for notified in seen.notifications.values() for *_, notification in notified})
        with suppress(AssertionError):  # the checker names what is missing
            until(lambda: self._query("SELECT count(*) FROM items")[0][0] >= due, 3 * PATIENCE, every=0.5)
        for process in self._processes:
            process.require_alive()
        violations = check(sent | self.feeder.backfill, seen, self._inbox(), self._expected)
        if self.feeder.failures:
            violations["not published"] = self.feeder.failures
        delays = [0.0] * len(starts)
        for key, (at, _) in sent.items():
            routed = seen.first_seen[key]
            if starts and starts[0] <= routed and at <= ended:
                fault = bisect.bisect(starts, routed) - 1
                delays[fault] = max(delays[fault], routed - at)
        models = {version for routings in seen.routings.values() for version, _ in routings}
        return Result(
            violations, len(sent), len(self.feeder.backfill), len(seen.dead_letters), due, len(models), delays
        )

    def _query(self, statement):
        with psycopg.connect(self._database) as connection:
            return connection.execute(statement).fetchall()

    def _inbox(self):
        rows = self._query("SELECT mp_id, event, versions, alert > 0 OR unread FROM items")
        items = [(mp_id, json.loads(event)["data"], ids.split(), alerts) for mp_id, event, ids, alerts in rows]
        # A text with typography is also stored under the id that 0.1.0 gave it. That is the same notification.
        return [
            (mp_id, data["document_id"], [one for one in ids if one != data.get("other_id")], alerts)
            for mp_id, data, ids, alerts in items
        ]

    def _expected(self, version, source):
        return self._routed_by(version.partition("-")[2])[source]

    @functools.cache  # noqa: B019 (a campaign lasts as long as its process or test)
    def _routed_by(self, digest):
        version = next(version for version in self.store.versions() if version.endswith(digest))
        router = Router(self.store.load(version))
        return [sorted(routed.notifications) for routed in router.route(self._documents)]
