"""How long a live document waits while a backfill is loaded: to its notification, the inbox and the mail server.

python -m benchmarks.backfill CORPUS [--bus embedded|kafka] [--documents 30000] [--seconds 25] [--folder DIR]

A filter and `deliver` run as processes, and `publish --backfill` sends the corpus's transcripts under fresh ids. From
that moment a live transcript is published every second. Each member gets email at once, from a server on loopback.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import orjson
import sqlalchemy as sa

import streamfilter
from streamfilter.bus import open_bus
from streamfilter.delivery import subscriptions
from streamfilter.documents.backfill import waiting
from streamfilter.inbox import tables as t
from streamfilter.inbox.archive import BACKFILLED, document_key
from streamfilter.inbox.database import Database
from streamfilter.ingest import Report, read_documents
from streamfilter.ingest.publisher import Publisher
from streamfilter.settings import Settings
from tests.broker.cluster import Cluster
from tests.filter.harness import variables
from tests.offices import MailServer, until

STAGES = "notification", "inbox", "last email"


class Mailbox(MailServer):
    """Notes when each message came, and parses none."""

    async def handle_DATA(self, server, session, envelope):
        self.mail.append((time.perf_counter(), envelope.content))
        return "250 OK"


def prepare(corpus: Path, folder: Path, count: int):
    """Train a model, write the archive, and choose live transcripts that reach someone, with how many they reach."""
    if not (folder / "models").exists():
        train = [sys.executable, "-m", "streamfilter", "train", corpus, "--models", folder / "models"]
        subprocess.run(train, check=True, capture_output=True)
    transcripts = list(read_documents([corpus], Report()))
    if not (archive := folder / f"archive-{count}.jsonl").exists():
        records = islice(cycle([one.model_dump(include={"title", "text", "tags"}) for one in transcripts]), count)
        with archive.open("wb") as file:
            file.writelines(orjson.dumps(one | {"id": f"old-{n}"}) + b"\n" for n, one in enumerate(records))
    router = streamfilter.load(folder / "models")
    live = [one.model_copy(update={"id": f"live-{n}", "date": None}) for n, one in enumerate(transcripts[::7])]
    live = [one.model_copy(update={"title": f"[{one.id}] {one.title}"}) for one in live]
    reaching = [(routed.document, len(routed.notifications)) for routed in router.route(live) if routed.notifications]
    return archive, reaching, list(router.model.columns)


class System(ExitStack):
    """A filter, `deliver` and a mail server, and a subscription for each member."""

    def __init__(self, folder: Path, kafka: str | None, members) -> None:
        super().__init__()
        self.mailbox = Mailbox()
        self.mailbox.start()
        self.callback(self.mailbox.stop)
        name = uuid.uuid4().hex[:8]
        self.settings = Settings(
            data_dir=self.enter_context(tempfile.TemporaryDirectory(dir=folder)),
            models=str(folder / "models"),
            kafka=kafka,
            topic_prefix=f"{name}.",
            log_level="error",
            mail_from="Alerts <alerts@example.org>",
            **self.mailbox.settings,
        )
        self.bus = self.enter_context(open_bus(self.settings))
        self.database = self.enter_context(Database(self.settings))
        self._notifications = self.enter_context(self.bus.reader(self.bus.topics.notifications))
        for number, mp_id in enumerate(members):
            subscriptions.add(self.database, (mp_id,), "email", f"office-{number}@example.org", schedule="immediate")
        self.start("filter")
        self.start("deliver")

    def start(self, *arguments) -> subprocess.Popen:
        command = [sys.executable, "-m", "streamfilter", *map(str, arguments)]
        process = subprocess.Popen(command, env=os.environ | variables(self.settings), stdout=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def time(self, document, recipients: int) -> list[float]:
        """Publish a live document, and return the seconds to each of `STAGES`."""
        with self.database.writing() as connection:  # or an office's hourly allowance would send it to the digest
            connection.execute(t.subscriptions.update().values(spent_until=0))
        mark, stored = f"[{document.id}]".encode(), t.items.c.document_key == document_key(document.id)

        def in_inbox() -> bool:
            with self.database.reading() as connection:
                return connection.scalar(sa.select(sa.func.count()).where(stored)) == recipients

        def mailed() -> list[float]:
            times = [at for at, content in self.mailbox.mail if mark in content]
            return times if len(times) == recipients else []

        for _ in self._notifications.drain():
            pass
        started = time.perf_counter()
        Publisher(self.bus).documents([document])
        until(lambda: any(mark in one.value for one in self._notifications.poll(0.1)), 120)
        notified = time.perf_counter()
        until(in_inbox)
        return [at - started for at in (notified, time.perf_counter(), max(until(mailed)))]

    def loaded(self) -> int:
        with self.database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(BACKFILLED))


def measure(name: str, system: System, archive: Path, live, seconds: float) -> None:
    live = iter(live)
    system.time(*next(live))  # both services have started
    quiet = [system.time(*next(live)) for _ in range(3)]
    publishing = system.start("publish", "documents", archive, "--backfill")
    started, busy, first = time.perf_counter(), [], None
    while (now := time.perf_counter()) < started + seconds:
        first = first or (system.loaded() and now)
        busy.append(system.time(*next(live)))
        time.sleep(max(0, now + 1 - time.perf_counter()))
    loaded, left, ended = system.loaded(), waiting(system.bus), time.perf_counter()
    assert not publishing.poll(), "the backfill could not be published"
    assert loaded, "none of the backfill was loaded"
    assert all(b"[live-" in content for _, content in system.mailbox.mail), "some of the backfill was mailed"
    for state, waits in (("idle", quiet), ("backfill", busy)):
        cells = (f"{np.median(stage):.2f} s, at most {max(stage):.2f}" for stage in np.transpose(waits))
        rate = f"{loaded / (ended - (first or started)):,.0f} a second, {left:,} left" if waits is busy else ""
        print(f"| {name}, {state} | {len(waits)} | {' | '.join(cells)} | {rate} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a file of interventions")
    parser.add_argument("--bus", choices=("embedded", "kafka"), action="append", help="by default, both")
    parser.add_argument("--documents", type=int, default=30_000)
    parser.add_argument("--seconds", type=float, default=25, help="for how long to measure on each bus")
    parser.add_argument("--folder", type=Path, help="keeps the model and the archive for the next run")
    given = parser.parse_args()
    with ExitStack() as stack:
        folder = given.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(exist_ok=True)
        archive, live, members = prepare(given.corpus, folder, given.documents)
        print(f"| Bus | Live documents | To the {' | To the '.join(STAGES)} | Backfill loaded |\n{'|---' * 6}|")
        for name in given.bus or ("embedded", "kafka"):
            kafka = None
            if name == "kafka" and not (kafka := os.environ.get("STREAMFILTER_TEST_KAFKA")):
                kafka = stack.enter_context(Cluster(Path(stack.enter_context(tempfile.TemporaryDirectory())))).address
            with System(folder, kafka, members) as system:
                measure(name, system, archive, live, given.seconds)


if __name__ == "__main__":
    main()
