"""What needs an operator's attention, in words. It follows the alert rules, for those who have no Prometheus."""

from collections.abc import Iterator
from typing import NamedTuple

from streamfilter.bus import Bus
from streamfilter.errors import StreamfilterError
from streamfilter.members import Directory
from streamfilter.ops.overview import DAY, WINDOW_DAYS, Overview
from streamfilter.ops.system import has_inbox
from streamfilter.runtime import problems
from streamfilter.settings import Settings

_QUIET_DAYS, _STALE_DAYS = 4, 14
_STALLED_SECONDS = 300
_LAG = 1000


class InboxState(NamedTuple):
    """How far `deliver` is behind, where there is an inbox to ask, and what is wrong with it."""

    lag: int | None = None
    problems: tuple[str, ...] = ()


def inbox_state(settings: Settings, bus: Bus, now: float) -> InboxState:
    if not has_inbox(settings):
        return InboxState()
    from sqlalchemy.exc import SQLAlchemyError

    from streamfilter.inbox.database import Database
    from streamfilter.inbox.positions import backlog
    from streamfilter.ops.deliveries import delivery_problems

    try:
        with Database(settings) as database:
            lag, oldest = backlog(database, settings, bus)
            found = tuple(delivery_problems(database, settings, Directory.read(bus), now))
    except (SQLAlchemyError, StreamfilterError) as error:
        return InboxState(problems=(f"The inbox database cannot be read: {str(error).splitlines()[0]}",))
    behind = lag > _LAG or (oldest or now) < now - _STALLED_SECONDS
    return InboxState(lag, (f"The inbox is {lag:,} behind: check that `deliver` is running.",) * behind + found)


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
    if (overview.backfill_moved or now) < now - _STALLED_SECONDS:
        yield "A backfill is waiting and none of it is being loaded: check that `deliver` and a filter are running."
    if overview.dead_letters:
        yield "There are new dead letters: see `streamfilter dead-letters list`."
    yield from inbox.problems
    yield from problems.recorded(settings, now)
    if (reach := overview.reach).is_poor:
        share = f"{reach.unreached_share:.0%} of {reach.policy_documents:,} policy documents"
        yield f"{share} reached nobody in {WINDOW_DAYS} days: see DocumentsReachNobody in the runbook."
    for mp_id, count in overview.volumes.flooded.items():
        yield f"{mp_id} is flooded: {count:,} of {overview.documents:,} documents in {WINDOW_DAYS} days."
