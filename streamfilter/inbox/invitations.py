"""Inviting the whole roster, and how far each of its addresses has come."""

from typing import Literal, NamedTuple

import sqlalchemy as sa

from streamfilter.inbox import links, staff
from streamfilter.inbox import tables as t
from streamfilter.inbox.database import Database
from streamfilter.members import Directory
from streamfilter.members.admission import barred

Progress = Literal["new", "sending", "invited", "failed", "joined", "removed", "no-address"]
"""`new` also covers an invitation that expired. `removed` is the office's or an operator's doing."""


class Invitee(NamedTuple):
    """One address of a sitting member, or a member who has none."""

    mp_id: str
    name: str
    email: str | None
    progress: Progress
    error: str | None = None
    """Why the last attempt to send failed."""


def progress_of(signed_in: float | None, invitation: links.Link | None) -> Progress:
    """How far a person is, by their last sign-in and their latest live invitation."""
    if signed_in or not invitation:
        return "joined" if signed_in else "new"
    return "sending" if invitation.send_after else "failed" if invitation.error else "invited"


def latest(connection: sa.Connection, *wanted: sa.ColumnElement[bool]) -> dict[str | None, links.Link]:
    """Each person's latest live invitation, by their token's id."""
    return {link.token_id: link for link in links.live(connection, t.links.c.purpose == "invitation", *wanted)}


def invitees(connection: sa.Connection, directory: Directory) -> list[Invitee]:
    """Every sitting member's addresses, in the order of their ids."""
    rows = connection.execute(t.staff.select().order_by(t.staff.c.token_id.is_not(None)))
    places, invited = {(directory.canonical(row.mp_id), row.email): row for row in rows}, latest(connection)
    found = []
    for mp_id in directory.people():
        if not (entry := directory.entry(mp_id)) or barred(directory, mp_id):
            continue
        name = entry.name or mp_id
        if not (addresses := staff.on_roster(directory, mp_id)):
            found.append(Invitee(mp_id, name, None, "no-address"))
        for email in addresses:
            if (place := places.get((mp_id, email))) is None or place.token_id is None:
                found.append(Invitee(mp_id, name, email, "removed" if place else "new"))
            else:
                link = invited.get(place.token_id)
                found.append(Invitee(mp_id, name, email, progress_of(place.signed_in, link), link and link.error))
    return found


def invite_roster(database: Database, directory: Directory, *, again: bool = False) -> int:
    """Invite each address that has neither signed in nor a live invitation, or `again` those with one too.

    Returns how many. So doing it twice, or after adding members, mails nobody a second time.
    """
    due = ("new", "failed", "invited") if again else ("new", "failed")
    with database.writing() as connection:
        chosen = [one for one in invitees(connection, directory) if one.progress in due]
        staff.enter_roster(connection, directory, *(one.mp_id for one in chosen))
        places = {(directory.canonical(one.mp_id), one.email): one for one in staff.of_all_offices(connection)[::-1]}
        wanted = [
            {"address": place.email, "name": one.name, "token_id": place.token_id}
            for one in chosen
            if (place := places.get((one.mp_id, one.email or "")))
        ]
        if wanted:
            links.queue_all(connection, "invitation", wanted)
    return len(wanted)
