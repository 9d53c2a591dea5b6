"""The routes that take back speeches and authored documents. Without `confirm=true`, each is a preview."""

import datetime as dt
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from streamfilter.ingest import read_interventions
from streamfilter.ingest.retraction import Retractable, Selection, find_retraction
from streamfilter.web.access import audited_operator
from streamfilter.web.ingest_api import Body, Publishing
from streamfilter.web.state import SiteState, State

router = APIRouter(
    prefix="/v1/retractions", tags=["operators"], dependencies=[Depends(audited_operator, scope="function")]
)

_Confirm = Annotated[bool, Query(description="Retract, rather than preview.")]


@router.post("/{kind}")
def retract_selected(
    kind: Retractable,
    state: State,
    mp: Annotated[list[str] | None, Query(description="Only this member's.")] = None,
    since: Annotated[dt.date | None, Query(description="Only those of this date or later.")] = None,
    until: Annotated[dt.date | None, Query(description="Only those of this date or earlier.")] = None,
    confirm: _Confirm = False,
) -> dict[str, Any]:
    """Take back the records of some members, or of a period."""
    return _retract(state, kind, Selection(None, mp or (), since, until), confirm)


@router.post("/{kind}/files")
def retract_files(
    kind: Retractable, body: Body, publisher: Publishing, state: State, confirm: _Confirm = False
) -> Response:
    """Take back what these files published. Send them as they were sent to be published."""
    speeches = read_interventions(body.files, body.report, body.options, publisher.sitting_index)
    records = body.documents(publisher.documents_index) if kind == "authored" else speeches
    return body.answer(**_retract(state, kind, Selection(records), confirm))


def _retract(state: SiteState, kind: Retractable, selection: Selection, confirm: bool) -> dict[str, Any]:
    retraction = find_retraction(state.bus, kind, selection)
    if confirm:
        retraction.apply(state.bus)
    first, last = retraction.dates or (None, None)
    counts = {"found": len(retraction.found), "held": retraction.held, "replaced": retraction.replaced}
    return counts | {
        "retracted": counts["found"] * confirm,
        "first": first,
        "last": last,
        "members": retraction.members,
    }
