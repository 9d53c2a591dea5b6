"""An office's pages: its inbox, one notification, and the marks that it puts on them."""

import datetime as dt
import time
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import Form, Query, Request, Response

from streamfilter.delivery import subscriptions
from streamfilter.inbox import archive, offices, tokens, withdrawals
from streamfilter.inbox import notifications as inbox
from streamfilter.web import actions, reading, sign_in
from streamfilter.web.access import SignedIn, Visitor
from streamfilter.web.actions import Number
from streamfilter.web.earlier_matches import earlier_matches
from streamfilter.web.learnt_pages import learnt_about
from streamfilter.web.pages import Change, Text, address, amended, page_router, redirect, render
from streamfilter.web.preference_versions import snapshot
from streamfilter.web.reading import Filtered, View
from streamfilter.web.state import SiteState, State

router = page_router()
_NOTICE_SECONDS = 14 * 86_400
"""How long the inbox points out a withdrawal."""
_WORDS_ON_THE_CARD = 10
_Instant = Annotated[float | None, Query(ge=0, allow_inf_nan=False)]


@router.get("/")
def show_inbox(
    request: Request,
    state: State,
    visitor: SignedIn,
    filters: Filtered,
    q: Annotated[str, Query(max_length=500)] = "",
    show: inbox.Show = "all",
    cursor: str | None = None,
    through: Annotated[int | None, Query(ge=0, le=inbox.MAX_ID)] = None,
    since: _Instant = None,
    cleared: _Instant = None,
) -> Response:
    """The inbox. Its marks and further pages carry on the `through` and `since` of the page first opened.

    So what is read meanwhile keeps its place, and what arrives meanwhile is not marked as read unseen.
    """
    if through is None:
        with state.database.reading() as connection:
            through = inbox.latest_change(connection, visitor.ids)
    page = inbox.page(state.database, visitor.ids, show=show, query=q, filters=filters, cursor=cursor, read_since=since)
    latest = address("/", q=q, show=show != "all" and show, **vars(filters))
    with state.database.reading() as connection:
        at_home = latest == "/" and not cursor
        greet = at_home and not offices.load(connection, visitor.ids).welcomed
    here = amended(latest, cursor=cursor, through=through, since=since or time.time())
    return render(
        request,
        "inbox.html",
        page=page,
        outdated=inbox.outdated(state.database, page.items),
        unread=inbox.unread(state.database, visitor.ids),
        arrived=inbox.unread(state.database, visitor.ids, after=through) if through else 0,
        unread_cap=inbox.UNREAD_CAP,
        through=through,
        cleared=cleared,
        q=q.strip(),
        filters=filters,
        sources=archive.sources(state.database),
        withdrawn=withdrawals.of_office(state.database, visitor.ids, since=time.time() - _NOTICE_SECONDS, limit=1),
        show=show,
        cursor=cursor,
        latest=latest,
        here=here,
        today=dt.datetime.now(ZoneInfo(state.settings.time_zone)).date(),
        base=snapshot(state.directory.preferences_of(visitor.ids[0])),
        learnt=greet and learnt_about(state, visitor, _WORDS_ON_THE_CARD),
        offer_digest=greet and _lacks_digest(state, visitor),
        earlier=earlier_matches(state, visitor) if (greet and not page.next) or (at_home and not page.items) else [],
        ask_interests=_needs_interests(state, visitor),
    )


@router.get("/items/{number}")
def show_item(request: Request, state: State, visitor: SignedIn, number: Number, view: View) -> Response:
    """A notification and its text. Opening it marks it as read, unless the browser is only fetching ahead."""
    key = inbox.key_of(state.database, visitor.ids, number)
    if not key and (office := _other_office_with(state, visitor, number)):
        sign_in.switch(state, visitor, office)
        return redirect(address(f"/items/{number}", **vars(view)))
    versions = reading.readable(state, visitor.ids, key) if key else []
    item = actions.own_item(state, visitor, number)
    if item.unread and "prefetch" not in request.headers.get("sec-purpose", ""):
        inbox.mark_read(state.database, visitor.ids, through=item.change, item_id=item.id)
        item = actions.own_item(state, visitor, number)
    outdated = inbox.outdated(state.database, [item])
    text = reading.read(state, visitor.ids, versions, view, item) if versions else None
    return render(request, "item.html", item=item, reading=text, outdated=outdated, here=f"/items/{number}")


@router.post("/items/{number}")
def mark_item(
    state: State,
    visitor: SignedIn,
    number: Number,
    mark: Annotated[Literal["relevant", "not-relevant", "neither", "read", "unread", "undo"], Form()],
    through: Change = inbox.MAX_ID,
    back: Text = "/",
) -> Response:
    """Mark an item, if it is still the version that the page showed. `undo` takes back a verdict and the reading."""
    item = actions.own_item(state, visitor, number)
    if item.alert > through:
        return redirect(f"{amended(back, amended=item.id)}#item-{item.id}")
    if mark == "read":
        inbox.mark_read(state.database, visitor.ids, through=through, item_id=item.id)
    elif mark != "unread":
        actions.give_feedback(state, visitor, number, {"relevant": True, "not-relevant": False}.get(mark))
    if mark in ("unread", "undo"):
        inbox.mark_unread(state.database, visitor.ids, id=item.id)
        back = "/?show=unread" if back.startswith("/items/") else back  # its own page would mark it as read again
    return redirect(f"{back}#item-{item.id}")


@router.post("/read")
def mark_all_read(state: State, visitor: SignedIn, through: Change, back: Text = "/") -> Response:
    stamp = inbox.mark_read(state.database, visitor.ids, through=through)
    return redirect(amended(back, cleared=stamp))


@router.post("/unread")
def undo_mark_all_read(
    state: State, visitor: SignedIn, cleared: Annotated[float, Form(allow_inf_nan=False)], back: Text = "/"
) -> Response:
    inbox.mark_unread(state.database, visitor.ids, read_at=cleared)
    return redirect(back)


def _other_office_with(state: SiteState, visitor: Visitor, number: int) -> str | None:
    """The visitor's token for the office whose item this is. They follow links in mail from all their offices."""
    for token_id, _ in visitor.other_offices:
        grant = tokens.by_id(state.database, token_id)
        if grant and inbox.key_of(state.database, state.directory.ids_of(str(grant.mp_id)), number):
            return token_id
    return None


def _lacks_digest(state: SiteState, visitor: Visitor) -> bool:
    """Whether the visitor has an address that could be sent mail, and is not."""
    if not (visitor.person and state.settings.smtp_host):
        return False
    return all(one.target.lower() != visitor.person.email for one, *_ in subscriptions.of(state.database, visitor.ids))


def _needs_interests(state: SiteState, visitor: Visitor) -> bool:
    if state.model_is_loading() or (state.watcher.error and not state.watcher.version):
        return False
    learnt = any(member.id in visitor.ids for member in state.watcher.members)
    return not learnt and not state.directory.interests_of(visitor.ids[0])
