"""The routes that carry their own secret: the Atom feed, confirming an address and unsubscribing."""

import datetime as dt
import hashlib
import uuid

import sqlalchemy as sa
from fastapi import HTTPException, Request, Response

from streamfilter.delivery import subscriptions
from streamfilter.delivery.subscriptions import Subscription
from streamfilter.inbox import links, tokens
from streamfilter.inbox import notifications as inbox
from streamfilter.locales import N_
from streamfilter.locales.local import reading_in
from streamfilter.web.access import admitted, office_of
from streamfilter.web.language import language_of
from streamfilter.web.pages import page_router, render, templates
from streamfilter.web.state import SiteState, State

router = page_router()
FEED_SIZE = 200


@router.get("/feed/{token}")
def feed(request: Request, state: State, token: str) -> Response:
    visitor = office_of(state, grant := admitted(state, tokens.check(state.database, token), "feed"))
    items = inbox.page(state.database, visitor.ids, order="newest", limit=FEED_SIZE).items
    outdated = inbox.outdated(state.database, items)
    with reading_in(language_of(request, visitor)):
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


@router.get("/confirm/{secret}")
def offer_to_confirm(request: Request, state: State, secret: str) -> Response:
    """Ask for a press of the button, which a mail scanner does not give."""
    with state.database.reading() as connection:
        return render(request, "confirm.html", subscription=_to_confirm(connection, secret))


@router.post("/confirm/{secret}")
def confirm(request: Request, state: State, secret: str) -> Response:
    """Start the address. The link can do nothing more after that, and until it expires it says so."""
    directory = state.directory
    with state.database.writing() as connection:
        address = _to_confirm(connection, secret)
        subscriptions.confirm(connection, address, directory.ids_of(address.mp_id))
        return render(request, "confirm.html", subscription=_to_confirm(connection, secret))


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


def _to_confirm(connection: sa.Connection, secret: str) -> Subscription:
    link = links.find(connection, secret)
    if not (link and link.subscription_id and (found := subscriptions.get(connection, id=link.subscription_id))):
        raise HTTPException(404, N_("this link has expired. The office can send another from its delivery page"))
    return found


def _address(state: SiteState, secret: str) -> Subscription:
    with state.database.reading() as connection:
        found = subscriptions.get(connection, secret=secret) if secret.isalnum() else None
    if found is None or state.channels[found.channel].signs:
        raise HTTPException(404, N_("this link is for an address that is no longer on the list"))
    return found
