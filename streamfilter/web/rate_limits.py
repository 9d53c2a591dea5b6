"""Limits on how often a client, an address or an office may do something. Past one, the answer is a 429."""

import math
import threading
import time

import sqlalchemy as sa
from fastapi import HTTPException

from streamfilter.delivery.schedule import RateLimit
from streamfilter.inbox.tables import rates
from streamfilter.inbox.tokens import digest

_MOST_KEYS = 10_000


class LocalLimit:
    """A limit for each key that one process keeps in memory, so that a flood never reaches the database."""

    def __init__(self, rate: RateLimit, refusal: str) -> None:
        self._rate, self._refusal = rate, refusal
        self._spent_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def take(self, key: str) -> None:
        with self._lock:
            spent_until = _spend(self._rate, self._spent_until.get(key, 0), time.monotonic(), self._refusal)
            self._spent_until.pop(key, None)
            self._spent_until[key] = spent_until
            if len(self._spent_until) > _MOST_KEYS:
                del self._spent_until[next(iter(self._spent_until))]


def take_shared(connection: sa.Connection, rate: RateLimit, key: str, refusal: str) -> None:
    """The same for a limit that holds across processes and restarts."""
    now, key = time.time(), digest(key)
    spent_until = _spend(rate, connection.scalar(sa.select(rates.c.spent_until).filter_by(key=key)) or 0, now, refusal)
    connection.execute(rates.delete().where((rates.c.key == key) | (rates.c.spent_until < now)))
    connection.execute(rates.insert().values(key=key, spent_until=spent_until))


def _spend(rate: RateLimit, spent_until: float, now: float, refusal: str) -> float:
    if not rate.allowance(spent_until, now):
        raise HTTPException(429, refusal, {"Retry-After": str(math.ceil(rate.period / rate.limit))})
    return rate.spend(spent_until, now, 1)
