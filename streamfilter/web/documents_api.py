"""The JSON API for the archive, and for what the desk does to documents."""

import datetime as dt
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from streamfilter.events import Withdrawal
from streamfilter.events.base import Id
from streamfilter.events.inputs import Original
from streamfilter.inbox import archive, withdrawals
from streamfilter.inbox.archive import Details, Listed, document_key
from streamfilter.inbox.audit import Actor
from streamfilter.inbox.tokens import Grant
from streamfilter.web import desk_actions, reading
from streamfilter.web.access import MAX_BODY, Member, Visitor, office_of, require
from streamfilter.web.desk_actions import Note, Recipients
from streamfilter.web.reading import Before, Filtered, Words
from streamfilter.web.state import State

router = APIRouter(prefix="/v1", tags=["documents"], max_body_size=MAX_BODY)


def _reader(state: State, grant: Annotated[Grant, Depends(require("desk", "member"))]) -> Visitor:
    return office_of(state, grant)


def _desk(grant: Annotated[Grant, Depends(require("desk"))]) -> Actor:
    return Actor.holding(grant)


_Reader = Annotated[Visitor, Depends(_reader)]
_Desk = Annotated[Actor, Depends(_desk)]


class Entry(BaseModel):
    """A document in the archive. The fields from `reached` on are for the desk, and an office gets none of them."""

    id: str
    title: str | None
    date: dt.date | None
    url: str | None
    tags: tuple[str, ...]
    source: str
    published: dt.datetime
    original: Original | None
    page: str = Field(description="The reading page. The original is at this address followed by `/original`.")
    reached: int | None = Field(None, description="How many the filter sent it to. Null before that, or with only_for.")
    reason: str | None = Field(None, description="Why it reached nobody.")
    sent_by_hand: int | None = None
    withdrawn: bool | None = None


class Entries(BaseModel):
    items: list[Entry]
    next: str | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")


class Whole(Entry):
    """One version of a document, with its text."""

    text: str | None
    language: str | None
    authors: tuple[str, ...]
    version: int
    versions: int
    nearest: list[str] | None = Field(None, description="For the desk: the members whose speeches are nearest.")


class Sending(Recipients):
    document_id: Id


class Named(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    document_id: Id


class Withdrawals(BaseModel):
    items: list[Withdrawal]


@router.get("/documents", response_model_exclude_unset=True)
def list_documents(
    state: State,
    reader: _Reader,
    filters: Filtered,
    show: Annotated[Literal["all", "unrouted"], Query(description="`unrouted` is the desk's queue.")] = "all",
    q: Words = "",
    cursor: Before = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Entries:
    """Search the archive, latest first and a backfill last. Withdrawn documents are left out."""
    if show == "unrouted" and reader.ids:
        raise HTTPException(403, "only the desk may see what reached nobody")
    conditions = [*filters.conditions(), ~archive.WITHDRAWN, *[archive.QUEUED] * (show == "unrouted")]
    found, following = archive.find(state.database, reader.ids, *conditions, query=q, before=cursor, limit=limit)
    entries = [
        Entry(**_described(state, one.details, one.published), **({} if reader.ids else _outcome(one))) for one in found
    ]
    return Entries(items=entries, next=str(following) if following else None)


@router.get("/documents/{document_id:path}", response_model_exclude_unset=True)
def get_document(
    state: State,
    reader: _Reader,
    document_id: str,
    version: Annotated[int | None, Query(ge=1, description="From 1. By default, the latest.")] = None,
) -> Whole:
    """A document with its whole text. An office gets 410 for a withdrawn one."""
    key = document_key(document_id)
    versions = reading.readable(state, reader.ids, key)
    shown = reading.chosen(versions, version)
    document = archive.document_of(state.database, shown)
    fields = _described(state, shown.details, shown.published)
    if not reader.ids and (listed := archive.summary(state.database, key)):
        fields |= _outcome(listed) | {"nearest": [one.mp_id for one in state.nearest([document], 5)[0]]}
    fields |= {"text": document.text, "language": document.language, "authors": document.authors}
    return Whole(**fields, version=version or len(versions), versions=len(versions))


@router.delete("/documents/{document_id:path}", status_code=204)
def withdraw_document(
    state: State,
    desk: _Desk,
    document_id: str,
    reason: Annotated[Note | None, Query(description="Shown to the offices that had it.")] = None,
) -> None:
    """Withdraw a document from inboxes, search, feeds and unsent mail."""
    desk_actions.withdraw(state, desk, document_id, reason)


@router.post("/reinstatements", status_code=204)
def reinstate_document(state: State, desk: _Desk, named: Named) -> None:
    """Undo a withdrawal."""
    desk_actions.reinstate(state, desk, document_key(named.document_id))


@router.post("/recipients")
def send_by_hand(state: State, desk: _Desk, sending: Sending) -> dict[str, int]:
    """Send a document to members, committees or parties. Answers `{"recipients": count}`. Nobody gets it twice."""
    return {"recipients": desk_actions.send(state, desk, document_key(sending.document_id), sending)}


@router.post("/dismissals", status_code=204)
def dismiss_document(state: State, desk: _Desk, named: Named) -> None:
    """Take a document out of the queue of what reached nobody."""
    desk_actions.set_queued(state, desk, document_key(named.document_id), False)


@router.get("/members/{mp_id:path}/withdrawals", tags=["offices"])
def list_withdrawals(
    state: State,
    member: Member,
    since: Annotated[dt.datetime | None, Query(description="Only those withdrawn after this time.")] = None,
) -> Withdrawals:
    """The latest 1,000 documents that the office was sent and that were then withdrawn, latest first."""
    found = withdrawals.of_office(state.database, member.ids, since=since.timestamp() if since else 0)
    return Withdrawals(items=[one.withdrawal for one in found])


def _described(state: State, details: Details, published: float) -> dict[str, Any]:
    return details.model_dump(include={"id", "title", "date", "url", "tags"}) | {
        "source": details.streamfilter_source,
        "published": published,
        "original": details.streamfilter_original,
        "page": f"{state.settings.site_url}/documents/{document_key(details.id)}",
    }


def _outcome(listed: Listed) -> dict[str, Any]:
    return {name: getattr(listed, name) for name in ("reached", "reason", "sent_by_hand", "withdrawn")}
