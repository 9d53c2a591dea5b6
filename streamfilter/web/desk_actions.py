"""What the desk can do to a document, whether through a page or the API. Each action goes into the audit log."""

import datetime as dt
from collections.abc import Iterable
from typing import Annotated

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, StringConstraints

from streamfilter.bus import Outgoing
from streamfilter.documents import withdrawals as announced
from streamfilter.errors import RecordError
from streamfilter.events import Document, Notification, NotificationData
from streamfilter.events.base import Ids, Phrases
from streamfilter.events.outputs import MAX_NOTE, notification_id
from streamfilter.inbox import archive, audit, offices, outcomes, withdrawals
from streamfilter.inbox.archive import Version, document_key
from streamfilter.inbox.audit import Actor
from streamfilter.locales import N_
from streamfilter.members import Directory, groups
from streamfilter.routing.standing import Standing, standings
from streamfilter.text.quotation import quote
from streamfilter.web import reading
from streamfilter.web.state import SiteState

Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NOTE, pattern=r"^[^\x00]*$")]


class Recipients(BaseModel):
    """Whom to send a document to, and a note for them."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    mp_ids: Ids = ()
    committees: Phrases = ()
    parties: Phrases = ()
    note: Note | None = None


def people(state: SiteState) -> dict[str, Standing]:
    """Everyone on the roster or in the model. An office known only by its preferences is not shown to exist."""
    kept_for, found = state.people
    directory, _, _ = basis = state.directory, state.watcher.members, dt.date.today()
    if basis != kept_for:
        found = {one.id: one for one in standings(*basis) if one.model != "none" or one.id in directory.roster}
        state.people = basis, found
    return found


def send(state: SiteState, actor: Actor, key: str, to: Recipients) -> int:
    """Send the latest version by hand, to those who lack it. Returns how many were addressed.

    That number counts those who had it already, since who they are would tell of their interests.
    """
    database, version = state.database, reading.chosen(archive.versions_of(state.database, (), key))
    if archive.withdrawal_of(database, key):
        raise HTTPException(409, N_("this document was withdrawn: reinstate it before sending it"))
    document = archive.document_of(database, version)
    addressed = _addressed(state, to, document)
    have = set(map(state.directory.canonical, outcomes.already_have(database, version)))
    state.bus.publish(
        Outgoing(topic, mp_id, _notification(state, document, version, mp_id, to.note or None).dump())
        for mp_id in sorted(addressed - have)
        for topic in state.bus.topics.notification_targets(mp_id)
    )
    outcomes.note_sent(database, version, addressed, to.note or None)
    audit.record(database, actor, "send", document.id, members=len(addressed), groups=[*to.committees, *to.parties])
    return len(addressed)


def set_queued(state: SiteState, actor: Actor, key: str, queued: bool) -> None:
    """Dismiss a document that reached nobody, or put it back in the queue."""
    version = reading.chosen(archive.versions_of(state.database, (), key))
    if not outcomes.set_queued(state.database, key, queued):
        raise HTTPException(409, N_("only a document that reached nobody can be in the queue"))
    audit.record(state.database, actor, "requeue" if queued else "dismiss", version.details.id)


def withdraw(state: SiteState, actor: Actor, document_id: str, reason: str | None) -> None:
    """Take a document back. Inboxes change at once, without waiting for `deliver`."""
    if archive.withdrawal_of(state.database, document_key(document_id)) and not reason:
        return
    if not withdrawals.is_known(state.database, document_id) and not announced.published_ids(state.bus, [document_id]):
        raise HTTPException(404, N_("there is no such document"))
    [record] = announced.withdraw(state.bus, [document_id], reason)
    with state.database.writing() as connection:
        withdrawals.apply(connection, {document_id: record})
    audit.record(state.database, actor, "withdraw", document_id)


def reinstate(state: SiteState, actor: Actor, key: str) -> None:
    """Undo a withdrawal, and have the latest version routed: it may have been published meanwhile."""
    bus, version = state.bus, reading.chosen(archive.versions_of(state.database, (), key))
    document = archive.document_of(state.database, version)
    announced.reinstate(bus, [document.id])
    with state.database.writing() as connection:
        withdrawals.apply(connection, {document.id: None})
    announced.bring_back(bus, document, version.published, state.directory.erased)
    audit.record(state.database, actor, "reinstate", document.id)


def _addressed(state: SiteState, to: Recipients, document: Document) -> set[str]:
    """The canonical ids of those to send to. Whoever is named must sit. A group's absent members are left out."""
    directory = state.directory
    with state.database.reading() as connection:
        listed = all(map(directory.entry, to.mp_ids))
        others = [] if listed else [*people(state), *offices.stored_ids(connection)]
    known = set(directory.people(others) if others else ())
    named = {one if one in known else directory.known(one, others) for one in to.mp_ids}
    if absent := sorted(away := _absences(directory, named)):
        raise RecordError(
            N_("%(member)s is sent nothing. The roster says: %(status)s", member=absent[0], status=away[absent[0]])
        )
    if to.committees:
        named.update(_members_of(groups.committees(directory), to.committees, "committee"))
    if to.parties:
        named.update(_members_of(groups.parties(directory), to.parties, "party"))
    if not (sitting := named.difference(_absences(directory, named), directory.erased)):
        raise RecordError(N_("choose at least one sitting member, committee or party"))
    if document.only_for is not None and sitting.difference(map(directory.canonical, document.only_for)):
        raise RecordError(N_("this document was published for named members alone, and cannot be sent to others"))
    return sitting


def _absences(directory: Directory, mp_ids: Iterable[str]) -> dict[str, str]:
    entries = filter(None, map(directory.roster.get, mp_ids))
    return {entry.id: why for entry in entries if (why := entry.absence(dt.date.today()))}


def _members_of(known: dict[str, list[str]], names: Iterable[str], kind: str) -> Iterable[str]:
    by_name = {groups.plain(name): mp_ids for name, mp_ids in known.items()}
    for name in names:
        if groups.plain(name) not in by_name:
            raise RecordError(
                N_("the roster has no party “%(name)s”", name=name)
                if kind == "party"
                else N_("the roster has no committee “%(name)s”", name=name)
            )
        yield from by_name[groups.plain(name)]


def _notification(state: SiteState, document: Document, version: Version, mp_id: str, note: str | None) -> Notification:
    """It has the id that the filter's would have, so that having both is having one."""
    ids = [notification_id(document.id, mark, mp_id) for mark in version.fingerprints]
    body = (document.text or "")[:5000].lstrip().removeprefix(document.title or "").strip()
    data = NotificationData(
        mp_id=mp_id,
        document_id=document.id,
        title=document.title,
        url=document.url,
        date=document.date,
        score=1,
        threshold=0,
        terms=(),
        model_version=state.watcher.version or "none",
        passage=quote(body.encode(), 0) or None,
        cause="desk",
        fingerprint=version.fingerprints[0],
        other_id=next(iter(ids[1:]), None),
        note=note,
    )
    return Notification(id=ids[0], source="urn:streamfilter:desk", subject=mp_id, data=data)
