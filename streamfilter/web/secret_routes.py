"""The routes that carry their own secret: signing in, the Atom feed and unsubscribing."""

import datetime as dt
import hashlib
import uuid

from fastapi import HTTPException, Request, Response

from streamfilter.delivery import subscriptions
from streamfilter.delivery.subscriptions import Subscription
from streamfilter.inbox import notifications as inbox
from streamfilter.inbox import tokens
from streamfilter.web.access import Anyone, admitted, cookie_name, office_of, refuse_other_sites
from streamfilter.web.pages import Text, page_router, redirect, render, templates
from streamfilter.web.state import SiteState, State

router = page_router()
FEED_SIZE = 200


@router.get("/sign-in")
def follow_link(request: Request, state: State, token: str = "", back: str = "/") -> Response:
    """Sign in by link. One on another site asks first: it could hold that site's token, to spy on the office."""
    if not token:
        return render(request, "sign_in.html", back=back, offer=None)
    if request.headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
        return _enter(request, state, token, back)
    grant = admitted(state, tokens.check(state.database, token), "member", "desk")
    return render(request, "sign_in.html", back=back, offer=(office_of(state, grant).name, token))


@router.post("/sign-in")
def sign_in(request: Request, state: State, token: Text = "", back: Text = "/") -> Response:
    refuse_other_sites(request)
    return _enter(request, state, token.strip().rpartition("token=")[2], back)


@router.post("/sign-out")
def sign_out(request: Request, state: State, visitor: Anyone) -> Response:
    tokens.close_session(state.database, request.cookies.get(cookie_name(state), ""))
    return _with_cookie(request, state, redirect("/sign-in"), "", days=0)


@router.get("/feed/{token}")
def feed(request: Request, state: State, token: str) -> Response:
    visitor = office_of(state, grant := admitted(state, tokens.check(state.database, token), "feed"))
    items = inbox.page(state.database, visitor.ids, order="newest", limit=FEED_SIZE).items
    outdated = inbox.outdated(state.database, items)
    body = templates.get_template("feed.xml").render(
        name=visitor.name,
        items=items,
        outdated=outdated,
        site=state.settings.site_url,
        token=token,
        updated=max((outdated.get(item.id, item.arrived) for item in items), default=grant.created),
        # An entry's id is that of the document, so a reader shows an amendment as an update.
        urn=lambda about: uuid.uuid5(uuid.NAMESPACE_URL, f"streamfilter:{visitor.ids[0]}\t{about}").urn,
        instant=lambda seconds: dt.datetime.fromtimestamp(seconds, dt.UTC).isoformat(timespec="milliseconds"),
    )
    tag = {"ETag": f'"{hashlib.sha256(body.encode()).hexdigest()[:32]}"'}
    if tag["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=tag)
    return Response(body, headers=tag, media_type="application/atom+xml; charset=utf-8")


@router.get("/unsubscribe/{secret}")
def offer_to_unsubscribe(request: Request, state: State, secret: str) -> Response:
    """Ask for confirmation. Mail scanners follow links, so this changes nothing."""
    address = _address(state, secret)
    return render(request, "unsubscribe.html", target=address.target, done=bool(address.stopped))


@router.post("/unsubscribe/{secret}")
def unsubscribe(request: Request, state: State, secret: str) -> Response:
    """One-click unsubscribe (RFC 8058): a mail provider posts here without a cookie, and must not be redirected."""
    address = _address(state, secret)
    with state.database.writing() as connection:
        subscriptions.unsubscribe(connection, address)
    return render(request, "unsubscribe.html", target=address.target, done=True)


def _enter(request: Request, state: SiteState, token: str, back: str) -> Response:
    try:
        grant = admitted(state, tokens.check(state.database, token), "member", "desk")
    except HTTPException as error:
        problem = "that token does not open an inbox. It may have expired or been revoked"
        return render(request, "sign_in.html", error.status_code, back=back, offer=None, problem=problem)
    days = state.settings.session_days
    back = "/desk" if grant.role == "desk" and back == "/" else back
    return _with_cookie(request, state, redirect(back), tokens.open_session(state.database, grant, days), days)


def _with_cookie(request: Request, state: SiteState, response: Response, value: str, days: int) -> Response:
    name = cookie_name(state)
    secure = name.startswith("__Host-") or request.headers.get("x-forwarded-proto") == "https"
    response.set_cookie(name, value, days * tokens.DAY, secure=secure, httponly=True, samesite="lax")
    return response


def _address(state: SiteState, secret: str) -> Subscription:
    with state.database.reading() as connection:
        found = subscriptions.get(connection, secret=secret) if secret.isalnum() else None
    if found is None or state.channels[found.channel].signs:
        raise HTTPException(404, "this link is for an address that is no longer on the list")
    return found
