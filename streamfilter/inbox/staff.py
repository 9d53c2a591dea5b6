"""The people who work for each office: those whose address is on the roster, and those whom the office adds."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from streamfilter.errors import RecordError
from streamfilter.inbox import tables as t
from streamfilter.inbox import tokens
from streamfilter.inbox.addresses import checked_address
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids, erased_ids, refuse_erased
from streamfilter.locales import N_
from streamfilter.members import Directory
from streamfilter.members.admission import barred

MAX_ADDED = 50
"""People in one office, past which it can add no more."""


class Staff(NamedTuple):
    """One person in one office. Revoking its token removes them, with their sessions, feed and addresses."""

    email: str
    mp_id: str
    token_id: str
    from_roster: bool
    signed_in: float | None
    language: str | None

    def allowed(self, directory: Directory) -> bool:
        """Whether they may enter. One whom the roster let in may do so only while it has their address."""
        listed = not self.from_roster or self.email in on_roster(directory, self.mp_id)
        return listed and not barred(directory, self.mp_id)


_STAFF = (
    sa.select(*t.staff.c[Staff._fields[:-1]], t.people.c.language)
    .select_from(t.staff.join(t.people))
    .where(t.staff.c.token_id.is_not(None))
)


def identity(address: str) -> str:
    """The form of an address that identifies a person. Raises `RecordError` if it is none."""
    return checked_address(address).lower()


def on_roster(directory: Directory, mp_id: str) -> list[str]:
    """The usable addresses that the roster has for a member."""
    found = []
    for entry in filter(None, map(directory.roster.get, directory.ids_of(mp_id))):
        for address in entry.emails:
            with suppress(RecordError):
                found.append(identity(address))
    return list(dict.fromkeys(found))


def holding(database: Database, token_id: str) -> Staff | None:
    """The person behind a token, unless it is one that an operator issued."""
    with database.reading() as connection:
        return next(iter(_fetch(connection, t.staff.c.token_id == token_id)), None)


def of_office(connection: sa.Connection, ids: Ids) -> list[Staff]:
    """The office's people so far. One on the roster is among them from their first invitation or sign-in."""
    return _fetch(connection, t.staff.c.mp_id.in_(ids))


def of_all_offices(connection: sa.Connection) -> list[Staff]:
    return _fetch(connection, sa.true())


def of_person(connection: sa.Connection, directory: Directory, email: str) -> list[Staff]:
    """The person's place in each office that they may enter, the one last used first."""
    found = sorted(_fetch(connection, t.staff.c.email == email), key=lambda one: one.signed_in or 0)
    return list({directory.canonical(one.mp_id): one for one in found if one.allowed(directory)}.values())[::-1]


def recognise(connection: sa.Connection, directory: Directory, email: str) -> list[Staff]:
    """The same, after entering the person in the offices for which the roster has their address."""
    for mp_id in _members_by_address(directory, directory.revision).get(email, ()):
        enter_roster(connection, directory, mp_id)
    return of_person(connection, directory, email)


def enter_roster(connection: sa.Connection, directory: Directory, *mp_ids: str) -> None:
    """Make staff of these members' addresses on the roster, but for those that their offices have removed."""
    rows, offices = sa.select(*t.staff.c["mp_id", "email"]), dict.fromkeys(map(directory.ids_of, mp_ids))
    if len(offices) == 1:
        rows = rows.where(t.staff.c.mp_id.in_(*offices))
    known = {(directory.canonical(mp_id), email) for mp_id, email in connection.execute(rows)}
    new = [(ids, email) for ids in offices for email in on_roster(directory, ids[0]) if (ids[0], email) not in known]
    erased = erased_ids(connection) if new else ()
    if places := [(ids, email) for ids, email in new if ids[0] not in erased and not barred(directory, ids[0])]:
        _enter(connection, places, from_roster=True)


def add(connection: sa.Connection, directory: Directory, ids: Ids, email: str) -> Staff:
    """Add a person to the office, unless they are in it. One whom the roster has dropped is taken over."""
    present = {one.email: one for one in of_office(connection, ids)}
    if email not in present:
        if len(present) >= MAX_ADDED:
            raise RecordError(N_("an office may have %(num)s people: remove one first", num=MAX_ADDED))
        refuse_erased(connection, ids[0])
        _enter(connection, [(ids, email)], from_roster=email in on_roster(directory, ids[0]))
    elif not present[email].allowed(directory):
        taken = t.staff.update().filter_by(token_id=present[email].token_id)
        connection.execute(taken.values(from_roster=False, unlisted=False))
    return _fetch(connection, t.staff.c.mp_id.in_(ids) & (t.staff.c.email == email))[0]


def note_sign_in(database: Database, token_id: str) -> None:
    with database.writing() as connection:
        connection.execute(t.staff.update().filter_by(token_id=token_id).values(signed_in=time.time()))


def follow_roster(database: Database, directory: Directory) -> None:
    """Hold the mail of those whom the roster has dropped, and release that of those whom it has taken back."""
    with database.reading() as connection:
        rows = connection.execute(t.staff.select().where(t.staff.c.from_roster, t.staff.c.token_id.is_not(None))).all()
    if changed := [row for row in rows if row.unlisted == (row.email in on_roster(directory, row.mp_id))]:
        with database.writing() as connection:
            for row in changed:
                same = t.staff.update().filter_by(token_id=row.token_id, from_roster=True)
                connection.execute(same.values(unlisted=not row.unlisted))


@lru_cache(1)
def _members_by_address(directory: Directory, _revision: int) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for mp_id in directory.roster:
        for email in on_roster(directory, mp_id):
            found.setdefault(email, []).append(mp_id)
    return found


def _fetch(connection: sa.Connection, wanted: sa.ColumnElement[bool]) -> list[Staff]:
    return [
        Staff._make(row) for row in connection.execute(_STAFF.where(wanted).order_by(t.staff.c.email, t.staff.c.mp_id))
    ]


def _enter(connection: sa.Connection, places: Sequence[tuple[Ids, str]], *, from_roster: bool) -> None:
    """Give people places in offices. Mail that an office already sends to their address becomes theirs."""
    address, office = (sa.bindparam(name, type_=sa.Text) for name in ("address", "office"))
    unknown = sa.select(address).where(~sa.exists().where(t.people.c.email == address))
    emails = dict.fromkeys(email for _, email in places)
    connection.execute(t.people.insert().from_select(["email"], unknown), [{"address": email} for email in emails])
    made = list(zip(places, tokens.create_unheld(connection, [(ids[0], email) for ids, email in places]), strict=True))
    under_each_id = [{"office": one, "address": email, "token": token} for (ids, email), token in made for one in ids]
    connection.execute(t.staff.delete().where(t.staff.c.mp_id == office, t.staff.c.email == address), under_each_id)
    rows = [{"email": email, "mp_id": ids[0], "token_id": token} for (ids, email), token in made]
    connection.execute(t.staff.insert().values(from_roster=from_roster, unlisted=False), rows)
    theirs = t.subscriptions.c.mp_id == office, sa.func.lower(t.subscriptions.c.target) == address
    connection.execute(t.subscriptions.update().where(*theirs).values(owner=sa.bindparam("token")), under_each_id)
