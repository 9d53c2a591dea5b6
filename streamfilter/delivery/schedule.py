"""When things go out: digests at local time, rate limits and retries."""

import datetime as dt
import random
from itertools import count
from typing import NamedTuple

_RETRY_SECONDS = 2, 10, 30, 120, 300, 900, 1800, 3600


def next_digest(after: float, zone: dt.tzinfo | None, hour: int, weekday: int | None) -> float:
    """The first instant past `after` at that local hour, on that weekday (Monday is 0) or any.

    An hour that the clocks skip falls just after the gap, and one that they repeat counts the first time only.
    """
    today = dt.datetime.fromtimestamp(after, zone).date()
    days = (today + dt.timedelta(ahead) for ahead in count(-1))
    times = (dt.datetime.combine(day, dt.time(hour), zone) for day in days if weekday in (None, day.weekday()))
    return next(instant for instant in map(dt.datetime.timestamp, times) if instant > after)


class RateLimit(NamedTuple):
    """A token bucket of `limit` that refills in `period` seconds. Its state is the time at which it is `full` again."""

    limit: int
    period: float

    def allowance(self, full: float, now: float) -> int:
        """How many may be taken now."""
        return max(int(self.limit - max(full - now, 0) * self.limit / self.period + 1e-3), 0)

    def spend(self, full: float, now: float, count: int) -> float:
        """When the bucket is full again, after taking this many."""
        return max(full, now) + count * self.period / self.limit


def retry_delay(failures: int, longest: float) -> float:
    """Seconds to wait after this many failures. The jitter keeps many senders from coming back at once."""
    return min(_RETRY_SECONDS[min(failures, len(_RETRY_SECONDS)) - 1], longest) * random.uniform(0.8, 1)
