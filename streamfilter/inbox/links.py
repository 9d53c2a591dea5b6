"""Links that work once and expire: to sign in, to accept an invitation, or to confirm an address."""

import secrets
import time
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids
from streamfilter.inbox.tables import links, site, subscriptions
from streamfilter.inbox.tokens import DAY, digest
from streamfilter.settings import Settings

Purpose = Literal["sign-in", "invitation", "confirmation", "printed"]
"""A `printed` link is handed over by an operator. The others are mailed."""

LIFETIMES: dict[Purpose, int] = {"sign-in": 1800, "invitation": 7 * DAY, "confirmation": 7 * DAY, "printed": 7 * DAY}
"""In seconds from the sending. A link that cannot be sent in as long is dropped."""


class Link(NamedTuple):
    """A stored link, without its secret."""

    id: int
    purpose: Purpose
    address: str | None
    token_id: str | None
    """What it signs in to. A `sign-in` link has only an address, and opens whatever that may when it is used."""
    subscription_id: int | None
    name: str
    back: str
    send_after: float | None
    attempts: int
    error: str | None


LINKS = sa.select(*links.c[Link._fields])


def queue(
    connection: sa.Connection, purpose: Purpose, address: str, *, name: str = "", back: str = "/", **target: str | int
) -> None:
    """Have a link mailed, for a `token_id`, a `subscription_id` or neither. It replaces one that is not yet sent."""
    queue_all(connection, purpose, [{"address": address, "name": name, "back": back, **target}])


def queue_all(connection: sa.Connection, purpose: Purpose, wanted: Sequence[Mapping[str, str | int]]) -> None:
    """The same for several links, each given as the same arguments."""
    same = [links.c[name] == sa.bindparam(name) for name in wanted[0] if name not in ("name", "back")]
    unsent, now = links.c.digest.is_(None) | links.c.error.is_not(None), time.time()
    connection.execute(links.delete().where(links.c.purpose == purpose, *same, unsent), wanted)
    fresh = {"purpose": purpose, "back": "/", "expires": now + LIFETIMES[purpose], "send_after": now, "attempts": 0}
    connection.execute(links.insert(), [{**fresh, **one} for one in wanted])


def printed(database: Database, site_url: str, token_id: str) -> str:
    """A link that signs in once with the rights of this token."""
    link = {"purpose": "printed", "token_id": token_id, "name": "", "back": "/", "attempts": 0}
    with database.writing() as connection:
        secret, expires = new_secret(), time.time() + LIFETIMES["printed"]
        connection.execute(links.insert().values(**link, digest=digest(secret), expires=expires))
    return url(site_url, "printed", secret)


def new_secret() -> str:
    return f"once_{secrets.token_hex(24)}"


def url(site_url: str, purpose: Purpose, secret: str) -> str:
    return f"{site_url}/confirm/{secret}" if purpose == "confirmation" else f"{site_url}/sign-in?token={secret}"


def find(connection: sa.Connection, secret: str) -> Link | None:
    """The link with this secret, unless it is used or expired."""
    return next(iter(live(connection, links.c.digest == digest(secret))), None)


def live(connection: sa.Connection, *wanted: sa.ColumnElement[bool]) -> list[Link]:
    """The links that are neither used nor expired, oldest first."""
    query = LINKS.where(*wanted, links.c.expires > time.time()).order_by(links.c.id)
    return [Link(*row) for row in connection.execute(query)]


def confirmations(connection: sa.Connection, ids: Ids) -> dict[int | None, Link]:
    """The latest live link for each of an office's subscriptions."""
    own = sa.select(subscriptions.c.id).where(subscriptions.c.mp_id.in_(ids))
    return {link.subscription_id: link for link in live(connection, links.c.subscription_id.in_(own))}


def use_up(database: Database, link: Link) -> bool:
    """End a link, and say whether this call was the first to."""
    with database.writing() as connection:
        return bool(connection.execute(links.delete().filter_by(id=link.id)).rowcount)


def record_site(database: Database, site_url: str) -> None:
    """Note where the pages are served."""
    with database.writing() as connection:
        connection.execute(site.delete())
        connection.execute(site.insert().values(url=site_url))


def site_url(database: Database, settings: Settings) -> str:
    """Where the pages are, as a process other than `serve` can know it."""
    with database.reading() as connection:
        return settings.public_url or connection.scalar(sa.select(site.c.url)) or settings.site_url
