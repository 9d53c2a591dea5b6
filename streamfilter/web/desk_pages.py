"""The desk's daily pages: what came in, what reached nobody, and sending or withdrawing a document."""

import datetime as dt
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import Form, Query, Request, Response

from streamfilter.errors import RecordError
from streamfilter.inbox import archive, audit, outcomes, refusals
from streamfilter.inbox.tables import archive as archived
from streamfilter.members import groups
from streamfilter.runtime import problems
from streamfilter.web import desk_actions, reading
from streamfilter.web.access import AtDesk
from streamfilter.web.desk_actions import Note, Recipients
from streamfilter.web.document_pages import Key
from streamfilter.web.pages import Change, Text, address, amended, page_router, redirect, render
from streamfilter.web.reading import Before
from streamfilter.web.state import SiteState, State

router = page_router()
_Several = Annotated[list[Annotated[str, Form(min_length=1, max_length=512)]], Form(default_factory=list)]
_QUEUE_PAGE, _SCORED_IN_QUEUE = 20, 4000
"""Documents on a page of the queue, and the characters of each from which its nearest members are found."""


@router.get("/desk")
def show_day(
    request: Request,
    state: State,
    visitor: AtDesk,
    day: Annotated[dt.date | None, Query(ge=dt.date(1971, 1, 1), le=dt.date(9000, 1, 1))] = None,
    before: Before = None,
) -> Response:
    zone = ZoneInfo(state.settings.time_zone)
    now = dt.datetime.now(zone)
    day, one = day or now.date(), dt.timedelta(days=1)
    start, end = (dt.datetime.combine(date, dt.time(), zone).timestamp() for date in (day, day + one))
    period = archived.c.published >= start, archived.c.published < end
    found, following = archive.find(state.database, (), *period, before=before)
    refused, refused_count = refusals.between(state.database, start, end)
    return render(
        request,
        "desk/today.html",
        day=day,
        is_today=day == now.date(),
        earlier=day - one,
        later=day + one if day < now.date() else None,
        sources=outcomes.by_source(state.database, start, end),
        found=found,
        following=following,
        refused=refused,
        refused_count=refused_count,
        troubles=problems.recorded(state.settings, now.timestamp()),
        waiting=outcomes.queue_length(state.database),
        cap=outcomes.QUEUE_CAP,
    )


@router.get("/desk/queue")
def show_queue(
    request: Request,
    state: State,
    visitor: AtDesk,
    before: Before = None,
    dismissed: Annotated[str, Query(pattern="^[0-9a-f]*$")] = "",
) -> Response:
    conditions = archive.QUEUED, ~archive.WITHDRAWN
    found, following = archive.find(state.database, (), *conditions, before=before, limit=_QUEUE_PAGE)
    openings = [one.details.with_text(one.opening[:_SCORED_IN_QUEUE]) for one in found]
    return render(
        request,
        "desk/queue.html",
        found=list(zip(found, state.nearest(openings, 3), strict=True)),
        people=desk_actions.people(state),
        following=following,
        before=before,
        dismissed=dismissed,
        here=address("/desk/queue", before=before),
    )


@router.post("/desk/queue")
def dismiss_all(state: State, visitor: AtDesk, through: Change) -> Response:
    """Dismiss the documents of a page and all older ones. What has arrived since it was drawn stays."""
    count = outcomes.dismiss_through(state.database, through)
    audit.record(state.database, visitor.actor, "dismiss", documents=count)
    return redirect("/desk/queue")


@router.post("/desk/documents/{key}")
def change_document(
    state: State,
    visitor: AtDesk,
    key: Key,
    action: Annotated[Literal["dismiss", "requeue", "withdraw", "reinstate"], Form()],
    reason: Annotated[Note, Form()] = "",
    back: Text = "/desk/queue",
) -> Response:
    if action in ("dismiss", "requeue"):
        desk_actions.set_queued(state, visitor.actor, key, action == "requeue")
        return redirect(amended(back, dismissed=key if action == "dismiss" else None))
    if action == "withdraw":
        version = reading.chosen(archive.versions_of(state.database, (), key))
        desk_actions.withdraw(state, visitor.actor, version.details.id, reason)
    else:
        desk_actions.reinstate(state, visitor.actor, key)
    return redirect(f"/documents/{key}")


@router.get("/desk/documents/{key}/send")
def show_sending(request: Request, state: State, visitor: AtDesk, key: Key) -> Response:
    return _sending(request, state, key, Recipients())


@router.post("/desk/documents/{key}/send")
def send_document(
    request: Request,
    state: State,
    visitor: AtDesk,
    key: Key,
    member: _Several,
    committee: _Several,
    party: _Several,
    note: Annotated[Note, Form()] = "",
) -> Response:
    to = Recipients.model_construct(mp_ids=tuple(member), committees=tuple(committee), parties=tuple(party), note=note)
    try:
        count = desk_actions.send(state, visitor.actor, key, to)
    except RecordError as error:
        return _sending(request, state, key, to, str(error))
    return redirect(address(f"/documents/{key}", sent=count))


def _sending(request: Request, state: SiteState, key: str, to: Recipients, problem: str | None = None) -> Response:
    version, directory = reading.chosen(archive.versions_of(state.database, (), key)), state.directory
    document = archive.document_of(state.database, version)
    everyone = desk_actions.people(state).values()
    named = None if document.only_for is None else set(map(directory.canonical, document.only_for))
    people = {one.id: one for one in everyone if one.served and (named is None or one.id in named)}

    def sizes(found: dict[str, list[str]]) -> dict[str, int]:
        return {name: len(people.keys() & mp_ids) for name, mp_ids in found.items() if named is None}

    return render(
        request,
        "desk/send.html",
        422 if problem else 200,
        problem=problem,
        version=version,
        to=to,
        nearest=[one for one in state.nearest([document], 8)[0] if one.mp_id in people],
        people=dict(sorted(people.items(), key=lambda pair: (pair[1].name or pair[0]).casefold())),
        committees=sizes(groups.committees(directory)),
        parties=sizes(groups.parties(directory)),
        by_hand=outcomes.sent_by_hand(state.database, key),
    )
