"""Bearer tokens and browser sessions. Both are long random strings, of which only a hash is stored."""

import hashlib
import secrets
import time
from typing import Literal, NamedTuple

import sqlalchemy as sa

from streamfilter.errors import RecordError
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import refuse_erased
from streamfilter.inbox.tables import sessions, tokens
from streamfilter.settings import Settings

Role = Literal["member", "feed", "desk", "ingest", "operator"]
"""A `feed` token reads one member's Atom feed, and nothing else."""

DAY = 86_400
MAX_LABEL = 200


class Grant(NamedTuple):
    """A stored token, without its secret: its role, its member and its lifetime."""

    id: str
    role: Role
    mp_id: str | None
    label: str
    created: float
    expires: float | None


_GRANTS = sa.select(*(tokens.c[name] for name in Grant._fields))


def from_seed(seed: str) -> str:
    """The token that 60 secret hexadecimal digits give."""
    return f"sf_{seed[:12]}_{seed[12:60]}"


def issue(
    database: Database,
    role: Role,
    mp_id: str | None = None,
    *,
    label: str = "",
    days: int | None = None,
    seed: str | None = None,
) -> str:
    """A new token, which is stored only as a hash. It begins `sf_ID_`. A member's new feed token replaces the old."""
    if (role in ("member", "feed")) != bool(mp_id):
        raise RecordError("a member's token needs the member's id, and the other roles take none")
    if len(label) > MAX_LABEL or not label.isprintable():
        raise RecordError(f"a label is one line of at most {MAX_LABEL} characters")
    token, now = from_seed(seed or secrets.token_hex(30)), time.time()
    grant = Grant(token.split("_")[1], role, mp_id, label, now, now + days * DAY if days else None)
    with database.writing() as connection:
        if mp_id:
            refuse_erased(connection, mp_id)
        if role == "feed":
            connection.execute(tokens.delete().filter_by(role=role, mp_id=mp_id))
        connection.execute(tokens.insert().values(digest=_digest(token), **grant._asdict()))
    return token


def sign_in_link(settings: Settings, token: str) -> str:
    """The link that opens a browser session with a member's token."""
    return f"{settings.site_url}/sign-in?token={token}"


def grants(database: Database, **wanted: str | None) -> list[Grant]:
    """The tokens that have these values of `role` or `mp_id`, oldest first."""
    with database.reading() as connection:
        return [Grant(*row) for row in connection.execute(_GRANTS.filter_by(**wanted).order_by(tokens.c.created))]


def revoke(database: Database, **wanted: str | None) -> int:
    """End the tokens that have this `id`, `role` or `mp_id`, and their sessions. Returns how many there were."""
    with database.writing() as connection:
        return connection.execute(tokens.delete().filter_by(**wanted)).rowcount


def check(database: Database, token: str) -> Grant | None:
    """What the token allows, unless it is unknown, revoked or expired."""
    return _unexpired(database, _GRANTS.where(tokens.c.digest == _digest(token)))


def open_session(database: Database, grant: Grant, days: int) -> str:
    """Start a browser session for a token. Returns the secret for its cookie."""
    secret, now = secrets.token_urlsafe(32), time.time()
    source = sa.select(sa.literal(_digest(secret)), tokens.c.id, sa.literal(now + days * DAY)).filter_by(id=grant.id)
    with database.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires < now))
        connection.execute(sessions.insert().from_select(["digest", "token_id", "expires"], source))
    return secret


def check_session(database: Database, secret: str) -> Grant | None:
    """What the token behind a session allows. A session ends with its token."""
    found = _GRANTS.join(sessions).where(sessions.c.digest == _digest(secret), sessions.c.expires > time.time())
    return _unexpired(database, found)


def close_session(database: Database, secret: str) -> None:
    with database.writing() as connection:
        connection.execute(sessions.delete().filter_by(digest=_digest(secret)))


def _unexpired(database: Database, query: sa.Executable) -> Grant | None:
    with database.reading() as connection:
        row = connection.execute(query).first()
    return Grant(*row) if row and (row.expires is None or row.expires > time.time()) else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
