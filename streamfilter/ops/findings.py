"""What needs an operator's attention, in words. It follows the alert rules, for those who have no Prometheus."""

from collections.abc import Iterator
from typing import NamedTuple

from streamfilter.bus import Bus
from streamfilter.errors import StreamfilterError
from streamfilter.ops.overview import DAY, WINDOW_DAYS, Overview
from streamfilter.ops.system import has_web
from streamfilter.settings import Settings

_QUIET_DAYS, _STALE_DAYS = 4, 14
_STALLED_SECONDS = 300
_LAG = 1000


class InboxState(NamedTuple):
    """How far `deliver` is behind, where there is an inbox to ask."""

    lag: int | None = None
    error: str | None = None


def inbox_state(settings: Settings, bus: Bus) -> InboxState:
    if not has_web() or not (settings.database_url or (settings.data_dir / "inbox.db").exists()):
        return InboxState()
    from sqlalchemy.exc import SQLAlchemyError

    from streamfilter.inbox import inbox_lag

    try:
        return InboxState(inbox_lag(settings, bus))
    except (SQLAlchemyError, StreamfilterError) as error:
        return InboxState(error=str(error).partition("\n")[0])


def findings(overview: Overview, inbox: InboxState, settings: Settings, now: float) -> Iterator[str]:
    """One sentence for each problem. Some name members."""

    def too_old(moment: float, days: int) -> bool:
        return moment < now - days * DAY and not settings.in_recess(now - days * DAY, now)

    if overview.store_error:
        yield f"The model store cannot be read: {overview.store_error}"
    elif overview.model is None:
        yield "There is no model: publish interventions and start the trainer."
    elif too_old(overview.model.published_at, _STALE_DAYS):
        cause = "it is pinned" if overview.pinned else "check that interventions arrive and the trainer runs"
        yield f"The model is {(now - overview.model.published_at) / DAY:.0f} days old: {cause}."
    if (training := overview.trainer.training) and training.outcome != "published":
        yield f"The last training {'failed' if training.outcome == 'failed' else 'was refused'}."
    waiting, last = sum(overview.lag.values()), overview.last_routed or 0
    if waiting and last < now - _STALLED_SECONDS:
        yield "Documents are waiting and none is being routed: check that a filter is running and ready."
    elif waiting > _LAG:
        yield f"The filters are {waiting:,} behind."
    elif too_old(last, _QUIET_DAYS):
        yield f"No document has been routed in the last {_QUIET_DAYS} days: check the sources."
    if overview.dead_letters:
        yield "There are new dead letters: see `streamfilter dead-letters list`."
    if inbox.error:
        yield f"The inbox database cannot be read: {inbox.error}"
    elif inbox.lag and inbox.lag > _LAG:
        yield f"The inbox is {inbox.lag:,} behind: check that `deliver` is running."
    if (reach := overview.reach).is_poor:
        share = f"{reach.unreached_share:.0%} of {reach.policy_documents:,} policy documents"
        yield f"{share} reached nobody in {WINDOW_DAYS} days: see DocumentsReachNobody in the runbook."
    for mp_id, count in overview.volumes.flooded.items():
        yield f"{mp_id} is flooded: {count:,} of {overview.documents:,} documents in {WINDOW_DAYS} days."
