"""An office's pages: its inbox, one notification, and the form that scores a pasted text."""

import datetime as dt
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import Form, Query, Request, Response
from pydantic import ValidationError

from streamfilter.errors import ModelError, describe
from streamfilter.events import Document
from streamfilter.inbox import notifications as inbox
from streamfilter.web import actions
from streamfilter.web.access import SignedIn, Visitor
from streamfilter.web.actions import Number
from streamfilter.web.pages import address, page_router, redirect, render
from streamfilter.web.state import SiteState, State

router = page_router()
Text = Annotated[str, Form()]
_Change = Annotated[int, Form(ge=0, le=inbox.MAX_ID)]


@router.get("/")
def show_inbox(
    request: Request,
    state: State,
    visitor: SignedIn,
    q: Annotated[str, Query(max_length=500)] = "",
    show: inbox.Show = "all",
    cursor: str | None = None,
) -> Response:
    with state.database.reading() as connection:
        through = inbox.latest_change(connection, visitor.ids)
    page = inbox.page(state.database, visitor.ids, show=show, query=q, cursor=cursor)
    return render(
        request,
        "inbox.html",
        page=page,
        outdated=inbox.outdated(state.database, page.items),
        unread=inbox.unread(state.database, visitor.ids),
        unread_cap=inbox.UNREAD_CAP,
        through=through,
        q=q.strip(),
        show=show,
        cursor=cursor,
        here=address("/", q=q, show=show != "all" and show, cursor=cursor),
        today=dt.datetime.now(ZoneInfo(state.settings.time_zone)).date(),
        ask_interests=_needs_interests(state, visitor),
    )


@router.get("/items/{number}")
def show_item(request: Request, state: State, visitor: SignedIn, number: Number) -> Response:
    item = actions.own_item(state, visitor, number)
    outdated = inbox.outdated(state.database, [item])
    return render(request, "item.html", item=item, outdated=outdated, here=f"/items/{number}")


@router.post("/items/{number}")
def mark_item(
    state: State,
    visitor: SignedIn,
    number: Number,
    mark: Annotated[Literal["relevant", "not-relevant", "neither", "read"], Form()],
    through: _Change = 0,
    back: Text = "/",
) -> Response:
    if mark == "read":
        actions.own_item(state, visitor, number)
        inbox.mark_read(state.database, visitor.ids, through=through, item_id=number)
    else:
        actions.give_feedback(state, visitor, number, None if mark == "neither" else mark == "relevant")
    return redirect(f"{back}#item-{number}")


@router.post("/read")
def mark_all_read(state: State, visitor: SignedIn, through: _Change, back: Text = "/") -> Response:
    inbox.mark_read(state.database, visitor.ids, through=through)
    return redirect(back)


@router.get("/try")
def show_trial(request: Request, visitor: SignedIn) -> Response:
    return render(request, "try.html", title="", text="", tags="", why=None)


@router.post("/try")
def try_text(
    request: Request, state: State, visitor: SignedIn, title: Text = "", text: Text = "", tags: Text = ""
) -> Response:
    typed = {"title": title, "text": text, "tags": tags}
    try:
        listed = tuple(filter(None, map(str.strip, tags.splitlines())))
        document = Document(id="pasted", title=title, text=text, tags=listed)
        with state.router() as routing:
            return render(request, "try.html", 200, why=routing.why(document, visitor.ids[0]), **typed)
    except ValidationError as error:
        return render(request, "try.html", 422, why=None, problem=describe(error), **typed)
    except ModelError as error:
        return render(request, "try.html", 503, why=None, problem=str(error), **typed)


def _needs_interests(state: SiteState, visitor: Visitor) -> bool:
    loading, model = state.model_is_loading(), state.watcher.model
    if model is None and (loading or state.watcher.error):
        return False
    learnt = model is not None and any(mp_id in model.columns for mp_id in visitor.ids)
    return not learnt and not state.directory.interests_of(visitor.ids[0])
