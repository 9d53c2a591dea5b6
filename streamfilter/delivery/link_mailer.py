"""Mails the links that sign in, invite and confirm. They go apart from alerts, so that no backlog delays them."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from streamfilter.delivery.channels import SendError
from streamfilter.delivery.channels.email import Email
from streamfilter.delivery.schedule import retry_delay
from streamfilter.inbox import links, people, staff
from streamfilter.inbox import tables as t
from streamfilter.inbox.database import Database
from streamfilter.inbox.links import LIFETIMES, LINKS, Link
from streamfilter.inbox.tokens import digest
from streamfilter.locales.local import first_known, reading_in
from streamfilter.members.cache import RosterCache
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

_BATCH = 8
"""Small, so that someone who is waiting to sign in soon overtakes a roster's invitations."""
_LEASE_SECONDS = 900
"""Longer than a mail server may take. After it, another process takes over from one that died."""


class LinkMailer:
    """Sends the queued links, a few each time `step` is called. Any number of processes may do so on one database."""

    def __init__(
        self, database: Database, settings: Settings, roster: RosterCache, clock: Callable[[], float] = time.time
    ) -> None:
        self._database, self._settings, self._roster, self._clock = database, settings, roster, clock
        self._email = Email(settings)

    def step(self) -> bool:
        """Send some links, and say whether there may be more to send now."""
        now = self._clock()
        due, expired = t.links.c.send_after <= now, t.links.c.expires <= now
        with self._database.reading() as connection:
            if not connection.scalar(sa.select(t.links.c.id).where(due | expired).limit(1)):
                return False
        site = links.site_url(self._database, self._settings)
        with self._database.writing() as connection:
            connection.execute(t.links.delete().where(expired))
            urgent_first = t.links.c.purpose != "sign-in", t.links.c.attempts, t.links.c.id
            batch = [Link(*row) for row in connection.execute(LINKS.where(due).order_by(*urgent_first).limit(_BATCH))]
            leased = {link: secret for link in batch if (secret := self._lease(connection, link, now))}
        with ThreadPoolExecutor(self._email.threads, "links") as pool:
            failures = list(pool.map(self._send, leased, leased.values(), [site] * len(leased)))
        with self._database.writing() as connection:
            for link, failure in zip(leased, failures, strict=True):
                connection.execute(t.links.update().filter_by(id=link.id).values(self._outcome(link, failure)))
        return bool(batch) and not (failures and all(failures))

    def _lease(self, connection: sa.Connection, link: Link, now: float) -> str | None:
        """Give the link a secret. `serve` queues a sign-in for any address, and here a stranger's is dropped."""
        if link.purpose == "sign-in" and not staff.recognise(connection, self._roster.directory, str(link.address)):
            connection.execute(t.links.delete().filter_by(id=link.id))
            return None
        secret, taken = links.new_secret(), t.links.update().filter_by(id=link.id)
        connection.execute(taken.values(digest=digest(secret), send_after=now + _LEASE_SECONDS))
        return secret

    def _send(self, link: Link, secret: str, site: str) -> SendError | None:
        address, lifetime = str(link.address), LIFETIMES[link.purpose]
        shown = {"purpose": link.purpose, "name": link.name, "site": site, "url": links.url(site, link.purpose, secret)}
        with self._database.reading() as connection:
            chosen = people.language_of(connection, address)
        with reading_in(first_known(chosen, self._settings.reader_language)):
            message = self._email.letter(
                address, "link", shown | {"minutes": lifetime // 60, "days": lifetime // 86_400}
            )
        try:
            self._email.send(address, "", message)
        except SendError as error:
            log.warning("%s link %d: %s", link.purpose, link.id, error)
            return error
        return None

    def _outcome(self, link: Link, failure: SendError | None) -> dict[str, object]:
        """The columns that change after an attempt."""
        now, attempts = self._clock(), link.attempts + 1
        if failure is None:
            return {"send_after": None, "error": None, "expires": now + LIFETIMES[link.purpose]}
        again = None if failure.final or failure.refused else now + retry_delay(attempts, self._email.longest_retry)
        return {"send_after": again, "error": str(failure), "attempts": attempts}
