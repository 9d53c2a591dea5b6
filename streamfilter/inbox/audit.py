"""The audit log: what the desk and operators did, and who signed in. It holds nothing that an office read or chose."""

import json
import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from streamfilter.inbox.database import Database
from streamfilter.inbox.tables import audit, sessions, tokens
from streamfilter.inbox.tokens import Grant

SIGN_IN = "sign-in"
"""The action by which the roster knows who has signed in."""
MAX_SUBJECT = 600


class Actor(NamedTuple):
    """Who acted: a role, and the id and label of their token."""

    role: str
    name: str

    @classmethod
    def holding(cls, grant: Grant) -> "Actor":
        return cls(grant.role, f"{grant.label} ({grant.id})" if grant.label else grant.id)


class Entry(NamedTuple):
    """One line of the log."""

    id: int
    at: float
    role: str
    actor: str
    action: str
    subject: str
    mp_id: str | None
    details: dict[str, Any]


def record(
    database: Database, actor: Actor, action: str, subject: str = "", *, mp_id: str | None = None, **details: object
) -> None:
    """Add an entry. A member is named only in `mp_id`, by which an erasure finds it."""
    entry = {"at": time.time(), "role": actor.role, "actor": actor.name, "action": action, "mp_id": mp_id}
    shown = subject[:MAX_SUBJECT].replace("\0", "")
    with database.writing() as connection:
        connection.execute(audit.insert().values(**entry, subject=shown, details=json.dumps(details, default=str)))


def entries(database: Database, *, role: str | None = None, before: int | None = None, limit: int = 100) -> list[Entry]:
    """The latest entries, or the latest before the one with this id."""
    wanted = sa.select(*audit.c[Entry._fields]).order_by(audit.c.id.desc()).limit(limit)
    if role:
        wanted = wanted.filter_by(role=role)
    if before:
        wanted = wanted.where(audit.c.id < before)
    with database.reading() as connection:
        return [
            Entry(**{**row, "details": json.loads(row["details"])}) for row in connection.execute(wanted).mappings()
        ]


def signed_in(database: Database) -> set[str]:
    """The members whose office has signed in. A session from before the log was kept counts too."""
    logged = sa.select(audit.c.mp_id).filter_by(action=SIGN_IN)
    with database.reading() as connection:
        return set(connection.scalars(sa.union(logged, sa.select(tokens.c.mp_id).join(sessions)))) - {None}
