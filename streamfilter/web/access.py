"""Who may do what. The API takes bearer tokens only; the pages also take a session cookie, with CSRF protection."""

import hashlib
import hmac
import json
from collections.abc import Callable, Iterator
from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from streamfilter.inbox import audit, staff, tokens
from streamfilter.inbox.audit import Actor
from streamfilter.inbox.offices import Ids
from streamfilter.inbox.staff import Staff
from streamfilter.inbox.tokens import Grant, Role
from streamfilter.locales import N_
from streamfilter.members.admission import barred
from streamfilter.web.state import SiteState, State

MAX_BODY = 4 * 2**20
"""For every request but those that feed documents in. It leaves room for a long pasted text."""

_bearer = HTTPBearer(auto_error=False, description="A token from `streamfilter token`.")
_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


class Visitor(NamedTuple):
    """Someone acting for one member's office, or for the desk."""

    ids: Ids
    """Empty for the desk."""
    name: str
    csrf: str = ""
    """What the forms of this session must carry. Empty for a bearer token, which no browser adds by itself."""
    actor: Actor = Actor("", "")
    """Who this is, for the audit log."""
    credential: str = ""
    """The session's secret, or the bearer token."""
    token_id: str = ""
    person: Staff | None = None
    """None for whoever holds a token that an operator issued."""
    other_offices: tuple[tuple[str, str], ...] = ()
    """The token id and the name of each other office that the person works for."""

    def seed(self, *parts: str) -> str:
        """A secret that only this session can derive, and always the same for the same parts."""
        return hmac.new(self.credential.encode(), json.dumps(parts).encode(), hashlib.sha256).hexdigest()


def cookie_name(state: SiteState) -> str:
    """The session cookie's name. Over HTTPS, its prefix stops a sibling domain from planting a session."""
    return "__Host-streamfilter" if state.settings.site_url.startswith("https:") else "streamfilter"


def admitted(state: SiteState, grant: Grant | None, *roles: Role) -> Grant:
    """The grant, if it has one of these roles and its member, if any, still sits."""
    if grant is None or (grant.mp_id and barred(state.directory, grant.mp_id)):
        raise HTTPException(401, N_("this needs a valid token"), {"WWW-Authenticate": "Bearer"})
    if grant.role not in roles:
        raise HTTPException(403, f"this needs a token with the role {' or '.join(roles)}")
    return grant


def member_name(state: SiteState, mp_id: str) -> str:
    mp_id = state.directory.canonical(mp_id)
    entry = state.directory.entry(mp_id)
    spoken = next((member.name for member in state.watcher.members if member.id == mp_id), None)
    return (entry and entry.name) or spoken or mp_id


def office_of(state: SiteState, grant: Grant) -> Visitor:
    """Who acts through this grant. A person whom the roster has dropped is refused, and so is their feed."""
    if grant.role == "desk":
        return Visitor((), "Library desk", actor=Actor.holding(grant), token_id=grant.id)
    directory, others = state.directory, []
    ids = directory.ids_of(str(grant.mp_id))
    if person := staff.holding(state.database, grant.owner or grant.id):
        if not person.allowed(directory):
            raise HTTPException(401, N_("this needs a valid token"), {"WWW-Authenticate": "Bearer"})
        with state.database.reading() as connection:
            places = staff.of_person(connection, directory, person.email)
        others = sorted((member_name(state, one.mp_id), one.token_id) for one in places if one.mp_id not in ids)
    return Visitor(
        ids,
        member_name(state, ids[0]),
        actor=Actor.holding(grant),
        token_id=grant.id,
        person=person,
        other_offices=tuple((token_id, name) for name, token_id in others),
    )


def require(*roles: Role) -> Callable[..., Grant]:
    """A dependency that lets in the bearer tokens of these roles."""

    def grant(state: State, credentials: _Credentials) -> Grant:
        found = tokens.check(state.database, credentials.credentials) if credentials else None
        return admitted(state, found, *roles)

    return grant


def audited_operator(
    request: Request, state: State, grant: Annotated[Grant, Depends(require("operator"))]
) -> Iterator[None]:
    """A dependency that lets in operators, and puts each change that succeeds into the audit log."""
    yield
    if request.method != "GET":
        call, confirm = f"{request.method} {request.url.path}", request.query_params.get("confirm")
        audit.record(state.database, Actor.holding(grant), "API", call, confirm=confirm)


def refuse_other_sites(request: Request) -> None:
    """Refuse a request that a browser says came from another site. Other clients carry no one else's cookie."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    own = request.headers.get("host"), request.app.state.site.settings.site_url.partition("://")[2]
    if site not in ("same-origin", "none") and (site or (origin and origin.partition("://")[2] not in own)):
        raise HTTPException(403, N_("this form was sent from another site"))


def _member_in_path(mp_id: str, state: State, grant: Annotated[Grant, Depends(require("member"))]) -> Visitor:
    visitor = office_of(state, grant)
    if mp_id not in visitor.ids:
        raise HTTPException(403, N_("this token is for another member"))
    return visitor


def _signed_in(request: Request, state: State, credentials: _Credentials) -> Visitor:
    if credentials:
        visitor = office_of(state, require("member", "desk")(state, credentials))
        return visitor._replace(credential=credentials.credentials)
    secret = request.cookies.get(cookie_name(state), "")
    grant = admitted(state, tokens.check_session(state.database, secret) if secret else None, "member", "desk")
    visitor = office_of(state, grant)._replace(credential=secret)
    return visitor._replace(csrf=visitor.seed("csrf", grant.id))


async def _checked(request: Request, visitor: Annotated[Visitor, Depends(_signed_in)]) -> Visitor:
    request.state.visitor = visitor
    if request.method == "POST" and visitor.csrf:
        refuse_other_sites(request)
        if not hmac.compare_digest(str((await request.form()).get("csrf")).encode(), visitor.csrf.encode()):
            raise HTTPException(403, N_("this form has expired: go back, reload the page and try again"))
    return visitor


async def _an_office(visitor: Annotated[Visitor, Depends(_checked)]) -> Visitor:
    if not visitor.ids:
        raise HTTPException(403, N_("this page is for a member's office"))
    return visitor


async def _the_desk(visitor: Annotated[Visitor, Depends(_checked)]) -> Visitor:
    if visitor.ids:
        raise HTTPException(403, N_("this page is for the library's desk"))
    return visitor


Member = Annotated[Visitor, Depends(_member_in_path)]
"""For the API: the bearer of a token for the member that the path names."""
SignedIn = Annotated[Visitor, Depends(_an_office)]
"""For the pages. No page's address names a member, so there is none to tamper with."""
AtDesk = Annotated[Visitor, Depends(_the_desk)]
"""For the desk's pages."""
Anyone = Annotated[Visitor, Depends(_checked)]
"""For the pages that offices and the desk share."""
