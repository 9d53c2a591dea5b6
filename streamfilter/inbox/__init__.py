"""The inbox database: each office's notifications, marks and tokens, and their search.

These functions open the database themselves. They import it late, so that the package loads without the `web` extra.
"""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple

from streamfilter.errors import needs_extra

if TYPE_CHECKING:
    from streamfilter.bus.interface import Bus
    from streamfilter.inbox.database import Database
    from streamfilter.settings import Settings

__all__ = ["Issued", "erase_member", "inbox_lag", "issue_token", "sign_in_link"]


class Issued(NamedTuple):
    """A new bearer token, and the link that opens a browser session with it."""

    token: str
    link: str


def sign_in_link(settings: "Settings", token: str) -> str:
    """The link that opens a browser session with this token."""
    return f"{settings.site_url}/sign-in?token={token}"


def issue_token(settings: "Settings", mp_id: str, *, label: str = "") -> Issued:
    """Give a member's office a token."""
    with _open(settings) as database:
        from streamfilter.inbox import tokens

        token = tokens.issue(database, "member", mp_id, label=label)
    return Issued(token, sign_in_link(settings, token))


def erase_member(settings: "Settings", mp_id: str) -> int:
    """Remove all that the database holds of a member, and bar the id. Returns the number of notifications removed."""
    with _open(settings) as database:
        from streamfilter.inbox import offices

        return offices.erase(database, mp_id)


def inbox_lag(settings: "Settings", bus: "Bus") -> int:
    """How far the inbox is behind the notifications topic, in offsets."""
    with _open(settings) as database:
        from streamfilter.inbox import positions

        bounds = bus.bounds(bus.topics.notifications)
        with database.reading() as connection:
            done = positions.load(connection, positions.source(settings, bus.topics.notifications))
    lag = sum(max(end - max(start, done.get(partition, 0)), 0) for partition, (start, end) in bounds.items())
    if not lag:
        return 0
    with bus.reader(bus.topics.notifications, start=done) as reader:  # Kafka's transaction markers take offsets too
        return lag if reader.poll(1) else sum(reader.lag().values())


def _open(settings: "Settings") -> "AbstractContextManager[Database]":
    with needs_extra("web"):
        from streamfilter.inbox.database import Database
    return Database(settings)
