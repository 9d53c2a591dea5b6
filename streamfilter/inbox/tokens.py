"""Bearer tokens and browser sessions. Both are long random strings, of which only a hash is stored."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from streamfilter.errors import RecordError
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids, refuse_erased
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
    owner: str | None = None
    """The id of the token or staff that made this feed."""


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
) -> str:
    """A new token, which is stored only as a hash. It begins `sf_ID_`."""
    with database.writing() as connection:
        return create(connection, role, mp_id, label=label, expires=time.time() + days * DAY if days else None)


def create(
    connection: sa.Connection,
    role: Role,
    mp_id: str | None,
    *,
    label: str = "",
    expires: float | None = None,
    owner: str | None = None,
    seed: str | None = None,
) -> str:
    """The same within a transaction."""
    if (role in ("member", "feed")) != bool(mp_id):
        raise RecordError("a member's token needs the member's id, and the other roles take none")
    if len(label) > MAX_LABEL or not label.isprintable():
        raise RecordError(f"a label is one line of at most {MAX_LABEL} characters")
    if mp_id:
        refuse_erased(connection, mp_id)
    token = from_seed(seed or secrets.token_hex(30))
    grant = Grant(id_of(token), role, mp_id, label, time.time(), expires, owner)
    connection.execute(tokens.insert().values(digest=digest(token), **grant._asdict()))
    return token


def create_unheld(connection: sa.Connection, holders: Sequence[tuple[str, str]]) -> list[str]:
    """The ids of new members' tokens whose secrets nobody has, one for each member's id and label."""
    made, now = [from_seed(secrets.token_hex(30)) for _ in holders], time.time()
    rows = [
        Grant(id_of(token), "member", mp_id, label[:MAX_LABEL], now, None)._asdict() | {"digest": digest(token)}
        for token, (mp_id, label) in zip(made, holders, strict=True)
    ]
    connection.execute(tokens.insert(), rows)
    return list(map(id_of, made))


def id_of(token: str) -> str:
    """The public part of a token, or the text itself if it is such an id."""
    return token.removeprefix("sf_").partition("_")[0]


def has_feed(database: Database, ids: Ids, owner: str) -> bool:
    with database.reading() as connection:
        return bool(connection.scalar(sa.select(tokens.c.id).where(_feeds(ids, owner))))


def new_feed(database: Database, ids: Ids, owner: str, seed: str | None = None) -> str:
    """A feed token in place of the owner's old one. It ends when the owner's token does."""
    with database.writing() as connection:
        if (holder := connection.execute(_GRANTS.filter_by(id=owner)).first()) is None:
            raise RecordError("this sign-in has just been ended")
        connection.execute(tokens.delete().where(_feeds(ids, owner)))
        return create(connection, "feed", ids[0], label=holder.label, expires=holder.expires, owner=owner, seed=seed)


def end_feed(database: Database, ids: Ids, owner: str) -> None:
    with database.writing() as connection:
        connection.execute(tokens.delete().where(_feeds(ids, owner)))


def _feeds(ids: Ids, owner: str) -> sa.ColumnElement[bool]:
    """The owner's feed, and the office's from release 0.1.0, which has no owner."""
    return (tokens.c.role == "feed") & tokens.c.mp_id.in_(ids) & (sa.func.coalesce(tokens.c.owner, owner) == owner)


def sign_in_link(settings: Settings, token: str) -> str:
    """A link that holds a token, and so signs in any number of times. `links` has those that work once."""
    return f"{settings.site_url}/sign-in?token={token}"


def grants(database: Database, **wanted: str | None) -> list[Grant]:
    """The tokens that have these values of `role` or `mp_id`, oldest first."""
    with database.reading() as connection:
        return [Grant(*row) for row in connection.execute(_GRANTS.filter_by(**wanted).order_by(tokens.c.created))]


def revoke(database: Database, **wanted: str | None) -> int:
    """End the tokens that have this `id`, `role` or `mp_id`, with their sessions and feeds. Returns how many.

    A feed from release 0.1.0 has no owner, so it ends with any token that could have made it.
    """
    with database.writing() as connection:
        ended = [Grant(*row) for row in connection.execute(_GRANTS.filter_by(**wanted))]
        for grant in (grant for grant in ended if grant.role == "member"):
            unowned = tokens.delete().filter_by(role="feed", mp_id=grant.mp_id, owner=None)
            connection.execute(unowned.where(tokens.c.created >= grant.created))
        connection.execute(tokens.delete().filter_by(**wanted))
    return len(ended)


def check(database: Database, token: str) -> Grant | None:
    """What the token allows, unless it is unknown, revoked or expired."""
    return _unexpired(database, _GRANTS.where(tokens.c.digest == digest(token)))


def by_id(database: Database, token_id: str) -> Grant | None:
    """The same by the token's id."""
    return _unexpired(database, _GRANTS.filter_by(id=token_id))


def open_session(database: Database, grant: Grant, days: int) -> str:
    """Start a browser session for a token. Returns the secret for its cookie."""
    secret, now = secrets.token_urlsafe(32), time.time()
    source = sa.select(sa.literal(digest(secret)), tokens.c.id, sa.literal(now + days * DAY)).filter_by(id=grant.id)
    with database.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires < now))
        connection.execute(sessions.insert().from_select(["digest", "token_id", "expires"], source))
    return secret


def check_session(database: Database, secret: str) -> Grant | None:
    """What the token behind a session allows. A session ends with its token."""
    found = _GRANTS.join(sessions).where(sessions.c.digest == digest(secret), sessions.c.expires > time.time())
    return _unexpired(database, found)


def move_session(database: Database, secret: str, token_id: str) -> None:
    """Make a session act through another token. It ends when it would have."""
    with database.writing() as connection:
        connection.execute(sessions.update().filter_by(digest=digest(secret)).values(token_id=token_id))


def close_session(database: Database, secret: str) -> None:
    with database.writing() as connection:
        connection.execute(sessions.delete().filter_by(digest=digest(secret)))


def _unexpired(database: Database, query: sa.Executable) -> Grant | None:
    with database.reading() as connection:
        row = connection.execute(query).first()
    return Grant(*row) if row and (row.expires is None or row.expires > time.time()) else None


def digest(secret: str) -> str:
    """What is stored of a secret."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
