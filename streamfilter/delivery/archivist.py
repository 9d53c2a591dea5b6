"""The part of `deliver` that fills the archive and the desk's pages, and tidies them now and then."""

import logging
from collections import deque
from collections.abc import Callable

from streamfilter.bus import Message, Positions, Reader, Topics
from streamfilter.errors import StreamfilterError
from streamfilter.inbox import archiving, reports
from streamfilter.inbox.database import Database
from streamfilter.inbox.refusals import store_refusals
from streamfilter.inbox.withdrawals import store_withdrawals
from streamfilter.runtime import Service
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

_DOCUMENTS_A_STEP = 250
"""Indexing is slow work, and notifications must not wait behind a backlog of it."""
_TIDY_SECONDS = 3600
_FIRST_TIDY_SECONDS = 60


class Archivist:
    """Follows the documents, withdrawals, refusals and dead-letters topics into the inbox database."""

    def __init__(self, database: Database, settings: Settings, topics: Topics, resume: Callable[[str], Reader]) -> None:
        self._database, self._settings = database, settings
        self._documents, self._unstored = resume(topics.documents), deque[Message]()
        withdrawals = resume(topics.withdrawals)
        if missed := list(withdrawals.drain()):  # before anything is sent
            store_withdrawals(database, settings, missed)
        self._others = [(withdrawals, store_withdrawals)]
        self._others += [(resume(topic), store_refusals) for topic in (topics.refusals, topics.dead_letters)]

    def step(self) -> bool:
        """Store some of what has come, without waiting. Returns whether there may be more."""
        for reader, store in self._others:
            if messages := reader.poll(0):
                store(self._database, self._settings, messages)
        if not self._unstored:
            self._unstored.extend(self._documents.poll(0))
        if batch := [self._unstored.popleft() for _ in range(min(len(self._unstored), _DOCUMENTS_A_STEP))]:
            archiving.store_documents(self._database, self._settings, batch)
        return bool(batch)

    def positions(self) -> Positions:
        """How far the documents topic is stored. Empty while part of what was read is not."""
        return {} if self._unstored else self._documents.positions()


def keep_tidy(database: Database, settings: Settings, service: Service) -> None:
    """Renew the monthly totals and delete what is past `archive_days`, every hour until the service stops."""
    pause = _FIRST_TIDY_SECONDS
    while not service.stopping.wait(pause):
        pause = _TIDY_SECONDS
        try:
            reports.refresh(database, settings)
            if count := archiving.prune(database, settings):
                log.info("deleted %d documents that were past archive_days", count)
        except (StreamfilterError, OSError) as error:
            log.warning("cannot tidy the archive: %s", error)
