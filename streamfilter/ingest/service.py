"""The `ingest` service: publishes what appears in the watched folders, the feeds and the mailbox."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, cast
from urllib.parse import urlsplit

from prometheus_client import Counter, Gauge

from streamfilter.bus import Bus, Positions, open_bus
from streamfilter.documents.backfill import as_backfill
from streamfilter.documents.originals import Originals
from streamfilter.errors import BusError, RecordError, SettingsError, needs_extra
from streamfilter.ingest.folder import WatchedFolder
from streamfilter.ingest.kept_readers import KeptReaders
from streamfilter.ingest.ledger import Ledger, open_ledger
from streamfilter.ingest.options import ReadOptions
from streamfilter.ingest.publisher import Publisher
from streamfilter.ingest.reading import read_documents, read_interventions
from streamfilter.ingest.report import Problem, Report
from streamfilter.ingest.strings import digest
from streamfilter.members import Directory
from streamfilter.runtime import Service, problems
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from streamfilter.ingest.feeds import Feed
    from streamfilter.ingest.mailbox import Mailbox

log = logging.getLogger(__name__)
_RETRY_SECONDS = 5
_LONGEST_FILE_SECONDS = 3600
_MAIL_TURN_SECONDS = 60
_LISTING_SHARE, _LONGEST_PAUSE_SECONDS = 0.05, 5
"""Large folders are looked through less often, so that waiting for a file takes about this share of a core."""


class _Metrics:
    def __init__(self, service: Service) -> None:
        registry = service.registry
        self.records = Counter(
            "streamfilter_ingest_records", "What the sources gave.", ["source", "outcome"], registry=registry
        )
        self.polls = Counter("streamfilter_feed_polls", "Requests to feeds.", ["outcome"], registry=registry)
        self.failing = Gauge("streamfilter_feeds_failing", "Feeds whose last poll failed.", registry=registry)
        self.mailbox_failing = Gauge("streamfilter_mailbox_failing", "1 if the last poll failed.", registry=registry)
        for source in ("folder", "feed", "mailbox"):
            for outcome in ("published", "skipped", "refused"):
                self.records.labels(source, outcome)
        for outcome in ("changed", "unchanged", "failed"):
            self.polls.labels(outcome)


def serve(settings: Settings, service: Service) -> None:
    """Run until the service is told to stop. While the bus is away it waits, and nothing is marked as done."""
    if not settings.ingest_configured:
        raise SettingsError(
            "there is nothing to ingest: give --watch-documents, --watch-backfill, --watch-interventions, "
            "--feeds or imap_host"
        )
    if settings.imap_host and not settings.imap_password:  # the other services need not be told it
        raise SettingsError("imap_host needs imap_password")
    for library in ("httpx", "imapclient"):
        logging.getLogger(library).setLevel(logging.WARNING)  # they would log addresses and logins, keys and all
    metrics = _Metrics(service)
    if not settings.watch_backfill:
        return _work(settings, service, metrics)
    # One file may hold a whole archive, so that folder has a thread of its own. If either thread fails, both end.
    second = Service("backfill", stall_seconds=settings.stall_seconds)
    second.stopping = service.stopping
    service.health_checks.append(second.why_not_healthy)
    with ThreadPoolExecutor(1, "backfill") as pool:
        loading = pool.submit(_work, settings, second, metrics, backfill=True)
        loading.add_done_callback(lambda _: service.stopping.set())
        try:
            _work(settings, service, metrics)
        finally:
            service.stopping.set()
    return loading.result()


def _work(settings: Settings, service: Service, metrics: _Metrics, *, backfill: bool = False) -> None:
    """Poll the backfill's folder, or else all other sources."""
    path = settings.data_dir / "ingest.sqlite"
    try:
        with open_ledger(path) as ledger:
            while not service.stopping.is_set():
                try:
                    with open_bus(settings) as bus:
                        _Loop(settings, service, bus, ledger, metrics, backfill).run()
                except BusError as error:
                    service.waiting(str(error))
                    service.beat()
                    service.stopping.wait(_RETRY_SECONDS)
    except sqlite3.Error as error:
        raise SettingsError(f"{path} cannot be used: {error}") from None


def _feeds(settings: Settings, ledger: Ledger, publisher: Publisher) -> Iterator["Feed"]:
    options = ReadOptions(ocr=settings.ocr, time_zone=settings.time_zone)
    for url in dict.fromkeys((*settings.feeds, *settings.full_feeds)):
        with needs_extra("formats"):
            from streamfilter.ingest.feeds import Feed
        links = settings.feed_allowed_networks if url in settings.full_feeds else None
        yield Feed(url, ledger, publisher.for_source(f"feed {urlsplit(url).hostname}"), options, links)


def _mailbox(settings: Settings, options: ReadOptions, ledger: Ledger, publisher: Publisher) -> "Mailbox":
    with needs_extra("formats"):
        from streamfilter.ingest.mailbox import Mailbox
    return Mailbox(settings, options, ledger, publisher.for_source("mailbox"))


class _Loop:
    """Polls the sources, for as long as one connection to the bus lasts."""

    def __init__(
        self, settings: Settings, service: Service, bus: Bus, ledger: Ledger, metrics: _Metrics, backfill: bool
    ) -> None:
        self._settings, self._service, self._ledger, self._metrics = settings, service, ledger, metrics
        self._readers = KeptReaders(bus)
        self._bus = cast(Bus, self._readers)
        self._publisher = Publisher(self._bus, Originals(settings), "folder")
        self._options = ReadOptions(
            settings.watch_columns, settings.watch_dates, settings.watch_encoding, settings.ocr, settings.time_zone
        )
        self._folders = {}
        live = {"documents": settings.watch_documents, "interventions": settings.watch_interventions}
        for kind, path in ({"backfill": settings.watch_backfill} if backfill else live).items():
            if path:
                path.mkdir(parents=True, exist_ok=True)
                self._folders[kind] = WatchedFolder(path, ledger, settings.watch_settle, options=self._options.mark())
        self._folder_problems = "backfill" if backfill else "folders"
        self._due = dict.fromkeys(() if backfill else _feeds(settings, ledger, self._publisher), 0.0)
        self._failing: dict[Feed, str] = {}
        for source in () if backfill else ("feeds", "mailbox"):
            problems.record(settings, source, [])
        reads_mail = settings.imap_host and not backfill
        self._mailbox = _mailbox(settings, self._options, ledger, self._publisher) if reads_mail else None
        self._mail_due = 0.0
        self._told: set[Problem] = set()
        self._directory = Directory()
        self._members_read: Positions | None = None

    def run(self) -> None:
        reads_live = "documents" in self._folders or self._due or self._mailbox
        index = self._publisher.documents_index
        with closing(self._readers), index.following_backfills() if reads_live else nullcontext():
            self._run()

    def _run(self) -> None:
        service = self._service
        while not service.stopping.is_set():
            errors: list[OSError] = []
            for kind, folder in self._folders.items():
                for path in folder.finished_files(errors.append):
                    if service.stopping.is_set():
                        return
                    with service.busy(_LONGEST_FILE_SECONDS):
                        self._publish_file(kind, path)
            unlisted = [f"A watched folder cannot be listed: {error}." for error in errors[:1]]
            problems.record(self._settings, self._folder_problems, unlisted)
            if errors:
                service.waiting(f"a watched folder cannot be listed: {errors[0].strerror}")
            else:
                service.ready()
            for feed, due in self._due.items():
                if time.monotonic() >= due and not service.stopping.is_set():
                    with service.busy(_LONGEST_FILE_SECONDS):
                        self._poll(feed)
            if self._mailbox and time.monotonic() >= self._mail_due and not service.stopping.is_set():
                with service.busy(_LONGEST_FILE_SECONDS):
                    self._read_mail(self._mailbox)
            self._readers.close()
            service.beat()
            settings, listing = self._settings, sum(folder.listing_seconds for folder in self._folders.values())
            usual = min(1.0, settings.watch_settle / 2, settings.feed_interval, settings.imap_interval)
            service.stopping.wait(max(usual, min(listing / _LISTING_SHARE, _LONGEST_PAUSE_SECONDS)))

    def _publish_file(self, kind: str, path: Path) -> None:
        report = self._report("folder")
        if kind != "interventions":
            documents = read_documents([path], report, self._options, self._publisher.documents_index)
            documents, scope = (as_backfill(documents), kind) if kind == "backfill" else (documents, "folder")
            documents = self._publisher.within_limit(documents, report)
            count = self._ledger.publish_changed(documents, scope, lambda d: digest(d.dump()), self._publisher)
        else:
            speeches = read_interventions([path], report, self._options, self._publisher.sitting_index)
            count = self._publisher.interventions(speeches, report, self._erased()).published
        if report.refused:
            self._publisher.refusals(report)
            self._folders[kind].retry_with_other_options()
        self._metrics.records.labels("folder", "published").inc(count)
        for note, about in report.notes.items():
            log.info("%s: %s: %s", path, note, "; ".join(list(about)[:5]))
        log.info("%s: %s, %d published", path, report.summary(), count)

    def _erased(self) -> frozenset[str]:
        """The erased members as of now. Only what has changed since the last file is read."""
        with self._bus.reader(self._bus.topics.members, start=self._members_read) as reader:
            for message in reader.drain():
                self._directory.apply(message)
            self._members_read = reader.positions()
        return self._directory.erased

    def _poll(self, feed: "Feed") -> None:
        report = self._report("feed")
        try:
            count = feed.poll(report, lambda: not self._service.stopping.is_set())
        except RecordError as error:
            log.warning("%s: %s", feed.name, error)
            self._failing[feed] = f"The feed {feed.name} is failing: {error}."
            self._metrics.polls.labels("failed").inc()
        else:
            self._failing.pop(feed, None)
            self._metrics.polls.labels("changed" if count else "unchanged").inc()
            self._metrics.records.labels("feed", "published").inc(count or 0)
            if count:
                log.info("%s: %d published", feed.name, count)
        self._tell_desk("feed", report)
        self._metrics.failing.set(len(self._failing))
        problems.record(self._settings, "feeds", list(self._failing.values()))
        self._due[feed] = time.monotonic() + self._settings.feed_interval

    def _read_mail(self, mailbox: "Mailbox") -> None:
        wrong, turn_ends = [], time.monotonic() + _MAIL_TURN_SECONDS
        report = self._report("mailbox")
        try:
            for count in mailbox.poll(report):
                self._metrics.records.labels("mailbox", "published").inc(count)
                if count:
                    log.info("%s: %d published", mailbox.name, count)
                if self._service.stopping.is_set() or time.monotonic() > turn_ends:
                    return  # it is still due, and goes on once the other sources have had their turn
        except RecordError as error:
            log.warning("%s: %s", mailbox.name, error)
            wrong = [f"The mailbox {mailbox.name} is failing: {error}."]
        finally:
            self._tell_desk("mailbox", report)
        problems.record(self._settings, "mailbox", wrong)
        self._metrics.mailbox_failing.set(len(wrong))
        self._mail_due = time.monotonic() + self._settings.imap_interval

    def _tell_desk(self, source: str, report: Report) -> None:
        """Pass on what a poll refused. A feed offers the same bad item at every poll, and it is told once."""
        if new := [problem for problem in report.problems if problem not in self._told]:
            self._publisher.for_source(source).refusals(Report(problems=new))
            self._told.update(new)

    def _report(self, source: str) -> Report:
        def note(problem: Problem) -> None:
            self._metrics.records.labels(source, problem.outcome).inc()
            log.log(logging.WARNING if problem.outcome == "refused" else logging.INFO, "%s %s: %s", *problem)

        return Report(on_problem=note)
