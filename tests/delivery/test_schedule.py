import datetime as dt
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.delivery.schedule import next_digest

ZONES = ["Europe/Madrid", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "America/St_Johns"]


@pytest.mark.parametrize(
    ("after", "hour", "weekday", "expected"),
    [
        ("2026-03-28T06:00Z", 7, None, "2026-03-29T05:00Z"),  # a day of 23 hours
        ("2026-10-24T05:00Z", 7, None, "2026-10-25T06:00Z"),  # a day of 25 hours
        ("2026-03-28T12:00Z", 2, None, "2026-03-29T01:00Z"),  # 02:00 does not exist
        ("2026-10-25T00:00Z", 2, None, "2026-10-26T01:00Z"),  # 02:00 comes twice, and the first was used
        ("2026-03-23T06:00Z", 7, 0, "2026-03-30T05:00Z"),
    ],
)
def test_digests_keep_their_local_hour_when_madrid_changes_its_clocks(after, hour, weekday, expected):
    instant = dt.datetime.fromisoformat
    due = next_digest(instant(after).timestamp(), ZoneInfo("Europe/Madrid"), hour, weekday)
    assert due == instant(expected).timestamp()


@given(st.sampled_from(ZONES).map(ZoneInfo), st.integers(0, 23), st.sampled_from([None, 0, 6]))
def test_a_year_has_one_digest_for_each_day_or_week(zone, hour, weekday):
    times = [next_digest(1_767_225_600, zone, hour, weekday)]
    while len(times) < (366 if weekday is None else 53):
        times.append(next_digest(times[-1], zone, hour, weekday))
    local = [dt.datetime.fromtimestamp(time, zone) for time in times]
    assert {(b.date() - a.date()).days for a, b in pairwise(local)} == {1 if weekday is None else 7}
    assert sum((time.hour, time.minute) != (hour, 0) for time in local) <= 1
