"""What was learnt about a member: the page that shows it, striking words out, and the first visit's card."""

import datetime as dt
from typing import Annotated, NamedTuple

from fastapi import Form, Request, Response

from streamfilter.inbox import offices
from streamfilter.web import actions
from streamfilter.web.access import SignedIn, Visitor
from streamfilter.web.actions import Timing
from streamfilter.web.pages import Text, page_router, redirect, render
from streamfilter.web.preference_versions import etag, snapshot
from streamfilter.web.state import SiteState, State

router = page_router()
_WORDS_ON_THE_PAGE = 40


class Learnt(NamedTuple):
    """A member's strongest words, each with whether it is struck out, and what they were learnt from."""

    words: dict[str, bool]
    debates: int
    last_spoke: dt.date | None


def learnt_about(state: SiteState, visitor: Visitor, size: int) -> Learnt | None:
    """At least `size` words that still count, if there are so many. None if the model does not know the member."""
    model, struck = state.watcher.model, state.directory.preferences_of(visitor.ids[0]).struck_words
    members = [model.members[model.columns[i]] for i in visitor.ids if i in model.columns] if model else []
    if not (model and members):
        return None
    profile = [word for word, _ in model.profile(max(members, key=lambda one: one.debates).id, size + len(struck))]
    last_spoke = max((dt.date.fromisoformat(one.last_spoke) for one in members if one.last_spoke), default=None)
    words = {word: word in struck for word in (*profile, *struck)}
    return Learnt(words, sum(one.debates for one in members), last_spoke)


@router.get("/learnt")
def show_learnt(request: Request, state: State, visitor: SignedIn) -> Response:
    return render(request, "learnt.html", learnt=learnt_about(state, visitor, _WORDS_ON_THE_PAGE))


@router.post("/learnt")
def strike_word(
    state: State, visitor: SignedIn, strike: Text = "", restore: Text = "", back: Text = "/learnt"
) -> Response:
    current = state.directory.preferences_of(visitor.ids[0])
    struck = tuple(word for word in dict.fromkeys([*current.struck_words, strike]) if word not in ("", restore))
    actions.save_preferences(state, visitor, {"struck_words": struck}, etag(snapshot(current)))
    return redirect(back)


@router.post("/welcome")
def end_welcome(state: State, visitor: SignedIn, digest: Annotated[bool, Form()] = False) -> Response:
    """Put the first visit's card away. With `digest`, the person's own address gets a daily one."""
    if digest and visitor.person:
        actions.subscribe(state, visitor, "email", visitor.person.email, Timing(), visitor.seed("welcome"))
    offices.save(state.database, visitor.ids, welcomed=True)
    return redirect("/delivery?saved=1" if digest else "/")
