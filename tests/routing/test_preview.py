import datetime as dt

import pytest

from streamfilter.events import Routing
from streamfilter.routing import Preview

MONDAY = dt.date(2025, 1, 6)
LATER = dt.datetime(2026, 1, 1, tzinfo=dt.UTC).timestamp()


def routing(name, day, score=0.3, **fields):
    date = None if day is None else MONDAY + dt.timedelta(day)
    scores = {"coast": (score, 0.2)}
    return Routing(
        document_id=name, fingerprint="f", date=date, model_version="v", scores=scores, notified=(), **fields
    )


def previewed(routings):
    preview = Preview()
    for one in routings:
        preview.add(one, LATER)
    return preview


def test_nothing_is_promised_before_any_routing():
    assert Preview().per_week("coast") is None


def test_each_volume_counts_what_it_would_have_sent():
    preview = previewed(routing(f"{week} {score}", 7 * week, score) for week in range(4) for score in (0.9, 0.3, 0.1))
    assert preview.per_week("coast") == {-3: 1, -2: 1, -1: 2, 0: 2, 1: 2, 2: 3, 3: 3}
    assert set(preview.per_week("town").values()) == {0}


def test_a_recess_a_repeat_and_the_distant_past_change_nothing():
    weeks = [routing(f"w{week}", 7 * week) for week in (*range(5, 20), *range(30, 45))]
    old_flood = [routing(f"old{number}", 0) for number in range(100)]
    assert previewed([*old_flood[:50], *weeks, *weeks, *old_flood[50:]]).per_week("coast")[0] == 1


def test_a_first_day_is_not_multiplied_by_seven():
    assert previewed(routing(str(number), 0) for number in range(5)).per_week("coast")[0] == 5


@pytest.mark.parametrize("rewritten", [False, True])
def test_undated_documents_count_when_they_were_first_routed(rewritten):
    preview = Preview()
    for day in range(14):
        first = LATER - day * 86_400
        preview.add(routing(str(day), None, routed_at=first if rewritten else None), LATER if rewritten else first)
    assert preview.per_week("coast")[0] == 7
