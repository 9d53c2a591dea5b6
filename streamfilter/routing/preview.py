"""About how many alerts a week each setting of the dial would bring, judging by recent routings."""

import datetime as dt
from collections import defaultdict
from itertools import accumulate, pairwise

import numpy as np

from streamfilter.events import Routing
from streamfilter.routing.dial import DIAL, VOLUMES, to_points

WINDOW_DAYS = 182
"""How far back the preview looks. It is long because a member's business comes in bursts."""
_WEEK = 7


class _Day:
    """The documents of one date, and the lowest volume at which each member would get them."""

    def __init__(self) -> None:
        self.documents: set[str] = set()
        self.steps: defaultdict[str, list[int]] = defaultdict(lambda: [0] * (len(VOLUMES) + 1))
        """By member and step of the dial, the documents that first arrive at that step. The last is for never."""


class Preview:
    """Estimates each member's alerts a week at each volume, from the routings of the latest `WINDOW_DAYS` days.

    It reads no clock, and a recess counts as one week.
    """

    def __init__(self) -> None:
        self._days: defaultdict[dt.date, _Day] = defaultdict(_Day)

    def add(self, routing: Routing, timestamp: float) -> None:
        """Count a document once, on its own date, so that a backfill does not look like one very busy day."""
        if routing.backfill and not routing.date:
            return
        published = dt.datetime.fromtimestamp(routing.routed_at or timestamp, dt.UTC).date()
        date = min(routing.date or published, published)
        if any(routing.document_id in day.documents for day in self._days.values()):
            return
        is_new, day = date not in self._days, self._days[date]
        day.documents.add(routing.document_id)
        points = to_points(np.array(list(routing.scores.values()), float).reshape(-1, 2))
        steps = (points[:, 0] < DIAL[:, points[:, 1]]).sum(axis=0).tolist()
        for mp_id, step in zip(routing.scores, steps, strict=True):
            day.steps[mp_id][step] += 1
        if is_new:
            for old in [old for old, age in self._ages().items() if age >= WINDOW_DAYS]:
                del self._days[old]

    def per_week(self, mp_id: str) -> dict[int, float] | None:
        """Alerts in a week with business, at each volume. None until a document has been routed."""
        if not self._days:
            return None
        oldest, days = max(self._ages().values()), len(self._days)
        span = oldest * days / max(days - 1, 1)  # n days with business have only n - 1 gaps between them
        own = [day.steps[mp_id] for day in self._days.values() if mp_id in day.steps]
        counts = accumulate(sum(steps[step] for steps in own) for step in range(len(VOLUMES)))
        return {volume: count * _WEEK / max(span, _WEEK) for volume, count in zip(VOLUMES, counts, strict=True)}

    def _ages(self) -> dict[dt.date, int]:
        """For each date, the days from it to the latest, with no gap counted as more than a week."""
        dates = sorted(self._days, reverse=True)
        gaps = (min((later - earlier).days, _WEEK) for later, earlier in pairwise(dates))
        return dict(zip(dates, accumulate(gaps, initial=0), strict=True))
