"""The desk's view of the whole service: the roster, the committees' tags, the monthly report and the audit log."""

import calendar
import csv
import io
from typing import Annotated, Literal

from fastapi import Form, Query, Request, Response
from pydantic import ValidationError

from streamfilter.errors import RecordError
from streamfilter.events import CommitteeTags
from streamfilter.inbox import audit, reports
from streamfilter.inbox.reports import Totals
from streamfilter.members import groups, member_message
from streamfilter.web import desk_actions
from streamfilter.web.access import AtDesk
from streamfilter.web.form_errors import in_words
from streamfilter.web.pages import Text, page_router, redirect, render
from streamfilter.web.reading import Before
from streamfilter.web.state import SiteState, State

router = page_router()
_AUDIT_PAGE = 100


@router.get("/desk/roster")
def show_roster(
    request: Request, state: State, visitor: AtDesk, show: Literal["served", "weak", "unseen", "unserved"] = "served"
) -> Response:
    directory = state.directory
    signed_in = set(map(directory.canonical, audit.signed_in(state.database)))
    everyone = sorted(desk_actions.people(state).values(), key=lambda one: (one.name or one.id).casefold())
    served = [one for one in everyone if one.served]
    views = {
        "served": served,
        "weak": [one for one in served if one.model != "good"],
        "unseen": [one for one in served if one.id not in signed_in],
        "unserved": [one for one in everyone if not one.served],
    }
    return render(request, "desk/roster.html", views=views, show=show, signed_in=signed_in, roster=directory.roster)


@router.get("/desk/committees")
def show_committees(request: Request, state: State, visitor: AtDesk) -> Response:
    """A committee that has left the roster is still shown while it has tags, so that they can be moved."""
    directory = state.directory
    sizes = {name: len(mp_ids) for name, mp_ids in groups.committees(directory).items()}
    names = {groups.plain(name): name for name in [*(n for n, tie in directory.ties.items() if tie.tags), *sizes]}
    tags = {groups.plain(name): tie.tags for name, tie in directory.ties.items()}
    found = [(name, sizes.get(name, 0), tags.get(plain, ())) for plain, name in sorted(names.items())]
    return render(request, "desk/committees.html", committees=found)


@router.post("/desk/committees")
def tie_tags(state: State, visitor: AtDesk, committee: Annotated[str, Form()], tags: Text = "") -> Response:
    name = next((tied for tied in state.directory.ties if groups.plain(tied) == groups.plain(committee)), committee)
    try:
        tie = CommitteeTags(committee=name, tags=tuple(dict.fromkeys(filter(None, map(str.strip, tags.splitlines())))))
    except ValidationError as error:
        raise RecordError(in_words(error.errors())) from None
    state.bus.publish([member_message(state.bus.topics.members, tie)])
    audit.record(state.database, visitor.actor, "tie-tags", tie.committee, tags=tie.tags)
    state.roster.wait(lambda: state.directory.ties.get(tie.committee) == tie, 5)
    return redirect("/desk/committees?saved=1")


@router.get("/desk/report")
def show_report(
    request: Request, state: State, visitor: AtDesk, month: Annotated[str, Query(max_length=7)] = ""
) -> Response:
    months = _months(state)
    month = month if month in months else max(months, default="")
    length = calendar.monthrange(*map(int, month.split("-")))[1] if month else 0
    return render(
        request,
        "desk/report.html",
        months=months,
        month=month,
        days=[(day, *months[month].days.get(day, (0, 0))) for day in range(1, length + 1)],
        fewest=reports.MIN_OFFICES,
    )


@router.get("/desk/report.csv")
def download_report(state: State, visitor: AtDesk) -> Response:
    table = io.StringIO()
    columns = "month", "documents", "reached_nobody", "alerts", "offices", "percent_read", "percent_marked_relevant"
    csv.writer(table).writerow(columns)
    csv.writer(table).writerows(
        (month, one.documents, one.unreached, one.alerts, one.offices, one.read, one.relevant)
        for month, one in _months(state).items()
    )
    headers = {"Content-Disposition": 'attachment; filename="monthly-report.csv"'}
    return Response(table.getvalue(), headers=headers, media_type="text/csv")


@router.get("/desk/audit")
def show_audit(
    request: Request,
    state: State,
    visitor: AtDesk,
    role: Literal["desk", "operator", "member"] | None = None,
    before: Before = None,
) -> Response:
    found = audit.entries(state.database, role=role, before=before, limit=_AUDIT_PAGE + 1)
    following = found[-2].id if len(found) > _AUDIT_PAGE else None
    values = {"entries": found[:_AUDIT_PAGE], "following": following, "role": role, "before": before}
    return render(request, "desk/audit.html", 200, people=desk_actions.people(state), **values)


def _months(state: SiteState) -> dict[str, Totals]:
    """The totals that `deliver` last worked out or, before it has, today's."""
    if not (months := reports.months(state.database)):
        reports.refresh(state.database, state.settings)
    return months or reports.months(state.database)
