"""An office's staff, on its page and in the API: who may enter, adding a person, and removing one."""

import datetime as dt
import time
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from streamfilter.delivery import subscriptions
from streamfilter.errors import RecordError
from streamfilter.inbox import invitations, links, staff, tokens
from streamfilter.inbox import tables as t
from streamfilter.inbox.invitations import Progress
from streamfilter.locales import N_
from streamfilter.web import actions
from streamfilter.web.access import MAX_BODY, Member, SignedIn, Visitor
from streamfilter.web.pages import Text, page_router, redirect, render
from streamfilter.web.state import SiteState, State

pages = page_router()
api = APIRouter(prefix="/v1/members/{mp_id:path}/staff", tags=["offices"], max_body_size=MAX_BODY)


class NewPerson(BaseModel):
    email: Annotated[str, Field(max_length=1000)]


class Person(BaseModel):
    id: str
    email: str
    from_roster: bool
    allowed: bool = Field(description="False once the roster has dropped an address that it let in.")
    progress: Progress = Field(description="`new`, `sending`, `invited`, `failed` or `joined`.")
    error: str | None = Field(description="Why the invitation could not be sent.")
    signed_in: dt.datetime | None


@api.get("")
def list_staff(state: State, member: Member) -> list[Person]:
    """The office's people, those on the roster included."""
    directory = state.directory
    with state.database.writing() as connection:
        staff.enter_roster(connection, directory, member.ids[0])
        people = staff.of_office(connection, member.ids)
        invited = invitations.latest(connection, t.links.c.token_id.in_([one.token_id for one in people]))
    return [
        Person.model_validate(
            one._asdict()
            | {"id": one.token_id, "allowed": one.allowed(directory), "error": link and link.error}
            | {"progress": invitations.progress_of(one.signed_in, link)}
        )
        for one, link in ((one, invited.get(one.token_id)) for one in people)
    ]


@api.post("", status_code=201)
def add_person(state: State, member: Member, wanted: NewPerson) -> Person:
    """Let a person in, and mail them an invitation unless they have signed in to this office already."""
    email, directory = staff.identity(wanted.email), state.directory
    with state.database.writing() as connection:
        person = staff.add(connection, directory, member.ids, email)
        if state.settings.smtp_host and not person.signed_in:
            actions.limit_mail(connection, member, email)
            links.queue(connection, "invitation", email, name=member.name, token_id=person.token_id)
    return next(one for one in list_staff(state, member) if one.email == email)


@api.delete("/{token_id}", status_code=204)
def remove_person(state: State, member: Member, token_id: str) -> None:
    """End a person's sessions, feed and mail in this office at once. It also revokes one of the office's tokens."""
    people, issued = list_staff(state, member), _issued(state, member)
    emails = {one.email for one in people if one.id == token_id}
    ended = {one.id for one in people if one.email in emails} | {one.id for one in issued if one.id == token_id}
    if not ended:
        raise HTTPException(404, N_("this office has no such person"))
    if ended >= {one.id for one in people if one.allowed} | {one.id for one in issued}:
        raise RecordError(N_("nobody else could open this inbox: add another person first"))
    for one in ended:
        tokens.revoke(state.database, id=one)


@pages.get("/staff")
def show_staff(request: Request, state: State, visitor: SignedIn) -> Response:
    return _page(request, state, visitor)


@pages.post("/staff")
def add_on_page(request: Request, state: State, visitor: SignedIn, email: Text = "") -> Response:
    try:
        add_person(state, visitor, NewPerson(email=email[:1000]))
    except RecordError as error:
        return _page(request, state, visitor, status=422, problem=str(error), typed=email)
    return redirect("/staff?saved=1")


@pages.post("/staff/{token_id}/remove")
def remove_on_page(request: Request, state: State, visitor: SignedIn, token_id: str) -> Response:
    try:
        remove_person(state, visitor, token_id)
    except RecordError as error:
        return _page(request, state, visitor, status=422, problem=str(error))
    return redirect("/sign-in" if token_id == visitor.token_id else "/staff?saved=1")


def _issued(state: SiteState, visitor: Visitor) -> list[tokens.Grant]:
    """The office's live tokens that an operator issued, and that belong to no person."""
    grants = (grant for mp_id in visitor.ids for grant in tokens.grants(state.database, role="member", mp_id=mp_id))
    with state.database.reading() as connection:
        held = {one.token_id for one in staff.of_office(connection, visitor.ids)}
    return [one for one in grants if one.id not in held and (one.expires is None or one.expires > time.time())]


def _page(request: Request, state: SiteState, visitor: Visitor, typed: str = "", **more: Any) -> Response:
    zone, people = ZoneInfo(state.settings.time_zone), list_staff(state, visitor)
    return render(
        request,
        "staff.html",
        people=people,
        issued=_issued(state, visitor),
        subscriptions=[one for one, *_ in subscriptions.of(state.database, visitor.ids)],
        by_mail=bool(state.settings.smtp_host),
        by_provider=bool(state.provider),
        day=lambda instant: dt.datetime.fromtimestamp(instant, zone).date(),
        typed=typed,
        **more,
    )
