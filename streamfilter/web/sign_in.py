"""Signing in and out: by a link that works once, through the OpenID Connect provider, or with a token."""

import hmac
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from streamfilter.delivery.schedule import RateLimit
from streamfilter.errors import RecordError
from streamfilter.inbox import audit, links, people, staff, tokens
from streamfilter.inbox.links import Link
from streamfilter.inbox.tokens import Grant
from streamfilter.locales import LANGUAGES, N_
from streamfilter.web.access import Anyone, SignedIn, Visitor, admitted, cookie_name, office_of, refuse_other_sites
from streamfilter.web.language import COOKIE_SUFFIX
from streamfilter.web.oidc import CALLBACK, Attempt, Provider, ProviderError
from streamfilter.web.pages import Text, page_router, redirect, render
from streamfilter.web.rate_limits import take_shared
from streamfilter.web.state import SiteState, State

router = page_router()
_LINKS_TO_AN_ADDRESS = RateLimit(5, 3600)
"""One more is allowed sooner than a link expires, so a stranger who uses them up locks nobody out."""
_ATTEMPT_SECONDS = 900
_LONGEST_BACK = 1000


def sign_in_page(request: Request, status: int = 200, back: str = "/", **values: Any) -> Response:
    """The page with every way in that is set up. `back` is where each leads."""
    settings = request.app.state.site.settings
    ways = {"by_mail": bool(settings.smtp_host), "by_provider": bool(settings.oidc_issuer)}
    return render(request, "sign_in.html", status, **ways | {"back": back, "offer": None, "email": ""} | values)


@router.get("/sign-in")
def follow_link(request: Request, state: State, token: str = "", back: str = "/") -> Response:
    """Sign in by link, or ask first.

    A mail scanner or a chat's preview must not use a link up, and one on another site could hold that site's token.
    """
    if not token:
        return sign_in_page(request, back=back)
    with state.database.reading() as connection:
        link = links.find(connection, token)
    direct = request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    if direct and (link is None or (link.purpose == "printed" and request.headers.get("sec-fetch-user") == "?1")):
        return _enter_with(request, state, token, back)
    try:
        name = _visitor(state, _opened_by(state, token, link)).name
    except HTTPException as error:
        return _refused(request, state, error.status_code, back)
    return sign_in_page(request, back=back, offer=(name, token))


@router.post("/sign-in")
def sign_in(request: Request, state: State, token: Text = "", back: Text = "/") -> Response:
    refuse_other_sites(request)
    return _enter_with(request, state, token.strip().rpartition("token=")[2], back)


@router.post("/sign-in/email")
def ask_for_link(request: Request, state: State, email: Text = "", back: Text = "/") -> Response:
    """Queue a link. Whether the address is known is not looked up here, so neither answer nor timing can show it."""
    refuse_other_sites(request)
    if not state.settings.smtp_host:
        raise HTTPException(404, N_("this service sends no email"))
    state.sign_ins.take(_client(request))
    try:
        address = staff.identity(email)
    except RecordError as error:
        return sign_in_page(request, 422, back, problem=str(error), email=email)
    with state.database.writing() as connection:
        refusal = N_("five links have been asked for lately. Use the latest, or try again in a quarter of an hour")
        take_shared(connection, _LINKS_TO_AN_ADDRESS, f"sign-in\t{address}", refusal)
        links.queue(connection, "sign-in", address, back=_storable(back))
    return redirect("/sign-in/sent")


@router.get("/sign-in/sent")
def show_link_sent(request: Request) -> Response:
    return render(request, "link_sent.html", minutes=links.LIFETIMES["sign-in"] // 60)


@router.get("/sign-in/provider")
def go_to_provider(request: Request, state: State, back: str = "/") -> Response:
    try:
        url, attempt = _provider(state).start()
    except ProviderError as error:
        return _refused(request, state, error.status, back, str(error))
    kept = ".".join([*attempt, quote(_storable(back), safe="")])
    return _with_cookie(request, state, RedirectResponse(url, 303), kept, _ATTEMPT_SECONDS, "-attempt")


@router.get(CALLBACK)
def return_from_provider(request: Request, site: State, code: str = "", state: str = "") -> Response:
    """Finish a sign-in that this same browser began."""
    provider, kept = _provider(site), request.cookies.get(f"{cookie_name(site)}-attempt", "").split(".", 3)
    if len(kept) < 4 or not all(kept[:3]) or not hmac.compare_digest(kept[0].encode(), state.encode()):
        return _refused(
            request, site, 401, "/", N_("this sign-in was not begun in this browser, or took too long. Try again")
        )
    back = unquote(kept[3])
    try:
        if not code:
            raise ProviderError(N_("The sign-in was cancelled, or your organisation did not allow it."))
        response = _enter_as(request, site, provider.verified_address(code, Attempt(*kept[:3])), back)
    except ProviderError as error:
        response = _refused(request, site, error.status, back, str(error))
    return _with_cookie(request, site, response, "", 0, "-attempt")


@router.post("/office")
def switch_office(state: State, visitor: SignedIn, office: Text = "") -> Response:
    switch(state, visitor, office)
    return redirect("/")


def switch(state: SiteState, visitor: Visitor, token_id: str) -> None:
    """Move the visitor's session to another office that they work for."""
    if token_id not in dict(visitor.other_offices):
        raise HTTPException(404, N_("you do not work for that office"))
    tokens.move_session(state.database, visitor.credential, token_id)
    if grant := tokens.by_id(state.database, token_id):
        _note(state, grant)


@router.post("/language")
def choose_language(request: Request, state: State, visitor: Anyone, language: Text = "", back: Text = "/") -> Response:
    """Keep the choice, or with none forget it. The cookie serves whoever has no account, and the sign-in page."""
    if language and language not in LANGUAGES:
        raise RecordError(N_("choose a language from the list"))
    if visitor.person:
        people.choose_language(state.database, visitor.person.email, language or None)
    return _with_cookie(request, state, redirect(back), language, 365 * tokens.DAY if language else 0, COOKIE_SUFFIX)


@router.post("/sign-out")
def sign_out(request: Request, state: State, visitor: Anyone) -> Response:
    tokens.close_session(state.database, request.cookies.get(cookie_name(state), ""))
    return _with_cookie(request, state, redirect("/sign-in"), "", 0)


def _enter_with(request: Request, state: SiteState, secret: str, back: str) -> Response:
    """Sign in with a token, or use a link up."""
    with state.database.reading() as connection:
        link = links.find(connection, secret)
    try:
        _visitor(state, grant := _opened_by(state, secret, link))
    except HTTPException as error:
        return _refused(request, state, error.status_code, back)
    assert grant
    if link and not links.use_up(state.database, link):
        return _refused(request, state, 401, back)
    return _enter(request, state, grant, link.back if link and back == "/" else back)


def _enter_as(request: Request, state: SiteState, address: str, back: str) -> Response:
    with suppress(RecordError):
        if grant := _grant_of(state, staff.identity(address)):
            return _enter(request, state, grant, back)
    problem = N_(
        "No office has the address %(address)s. Ask the office to add you, or the library.", address=address[:254]
    )
    return _refused(request, state, 403, back, problem)


def _enter(request: Request, state: SiteState, grant: Grant, back: str) -> Response:
    _note(state, grant)
    days, back = state.settings.session_days, "/desk" if grant.role == "desk" and back == "/" else back
    session = tokens.open_session(state.database, grant, days)
    return _with_cookie(request, state, redirect(back), session, days * tokens.DAY)


def _opened_by(state: SiteState, secret: str, link: Link | None) -> Grant | None:
    if link is None:
        return tokens.check(state.database, secret)
    if link.purpose == "sign-in":
        return _grant_of(state, str(link.address))
    return tokens.by_id(state.database, link.token_id) if link.token_id else None


def _grant_of(state: SiteState, email: str) -> Grant | None:
    """The person's grant for the office that they last used."""
    directory = state.directory
    with state.database.writing() as connection:
        places = staff.recognise(connection, directory, email)
    return tokens.by_id(state.database, places[0].token_id) if places else None


def _visitor(state: SiteState, grant: Grant | None) -> Visitor:
    return office_of(state, admitted(state, grant, "member", "desk"))


def _note(state: SiteState, grant: Grant) -> None:
    staff.note_sign_in(state.database, grant.id)
    audit.record(state.database, audit.Actor.holding(grant), audit.SIGN_IN, mp_id=grant.mp_id)


def _refused(request: Request, state: SiteState, status: int, back: str, problem: str = "") -> Response:
    """Count the failure. What is valid is never refused, so nobody can lock out others behind the same router."""
    state.sign_ins.take(_client(request))
    problem = problem or N_(
        "that link or token does not open an inbox. It may have been used, have expired or been revoked"
    )
    return sign_in_page(request, status, back, problem=problem)


def _provider(state: SiteState) -> Provider:
    if state.provider is None:
        raise HTTPException(404, N_("this service has no sign-in through an organisation"))
    return state.provider


def _client(request: Request) -> str:
    return request.client.host if request.client else ""


def _storable(back: str) -> str:
    return back if len(back) <= _LONGEST_BACK and back.isprintable() else "/"


def _with_cookie(
    request: Request, state: SiteState, response: Response, value: str, seconds: int, suffix: str = ""
) -> Response:
    name = cookie_name(state) + suffix
    secure = name.startswith("__Host-") or request.headers.get("x-forwarded-proto") == "https"
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")
    return response
