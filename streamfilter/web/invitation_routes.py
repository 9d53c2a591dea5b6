"""The desk's page and API for inviting every address on the roster."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from streamfilter.errors import RecordError
from streamfilter.inbox import audit, invitations
from streamfilter.inbox.audit import Actor
from streamfilter.inbox.tokens import Grant
from streamfilter.locales import N_
from streamfilter.web.access import MAX_BODY, AtDesk, require
from streamfilter.web.pages import page_router, redirect, render
from streamfilter.web.state import SiteState, State

pages = page_router()
api = APIRouter(prefix="/v1/invitations", tags=["desk"], max_body_size=MAX_BODY)
_Desk = Annotated[Grant, Depends(require("desk"))]


@pages.get("/desk/invitations")
def show_invitations(request: Request, state: State, visitor: AtDesk, queued: int | None = None) -> Response:
    found = _invitees(state)
    counts, by_mail = Counter(one.progress for one in found), bool(state.settings.smtp_host)
    return render(request, "desk/invitations.html", invitees=found, counts=counts, by_mail=by_mail, queued=queued)


@pages.post("/desk/invitations")
def invite_on_page(state: State, visitor: AtDesk, again: Annotated[bool, Form()] = False) -> Response:
    return redirect(f"/desk/invitations?queued={_invite(state, visitor.actor, again)}")


@api.get("")
def list_invitations(state: State, grant: _Desk) -> list[dict[str, str | None]]:
    """Each sitting member's addresses, as `mp_id`, `name`, `email`, `progress` and `error`."""
    return [one._asdict() for one in _invitees(state)]


@api.post("", status_code=202)
def invite(state: State, grant: _Desk, again: bool = False) -> dict[str, int]:
    """Invite those who have not signed in and have no live invitation, or `again` those who have one too."""
    return {"queued": _invite(state, Actor.holding(grant), again)}


def _invitees(state: SiteState) -> list[invitations.Invitee]:
    directory = state.directory
    with state.database.reading() as connection:
        return invitations.invitees(connection, directory)


def _invite(state: SiteState, actor: Actor, again: bool) -> int:
    if not state.settings.smtp_host:
        raise RecordError(N_("invitations need a mail server: the operator must set smtp_host"))
    queued = invitations.invite_roster(state.database, state.directory, again=again)
    audit.record(state.database, actor, "invite", "the roster", addresses=queued)
    return queued
