"""Terms of office, as lists of persons give them."""

import calendar
import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from streamfilter.ingest.context import Fields


class Term(NamedTuple):
    """The first and last day of a term of office. None leaves that side open."""

    start: dt.date | None
    end: dt.date | None

    @classmethod
    def of(cls, start: str | None, end: str | None) -> Self:
        """A term from ISO dates, which may stop at the year or the month."""
        return cls(_day(start, last=False), _day(end, last=True))


def _day(text: str | None, *, last: bool) -> dt.date | None:
    match = re.match(r"(\d{4})(?:-(\d\d))?(?:-(\d\d))?", text or "")
    with suppress(ValueError):
        if match and match[1] != "9999":
            year, month = int(match[1]), int(match[2] or 0) or (12 if last else 1)
            return dt.date(year, month, int(match[3] or 0) or (calendar.monthrange(year, month)[1] if last else 1))
    return None


def in_office(terms: Sequence[Term]) -> Fields:
    """The roster's `start` and `end`, from the first term to the last."""
    starts, ends = [term.start for term in terms], [term.end for term in terms]
    return {
        "start": min(filter(None, starts), default=None) if all(starts) else None,
        "end": max(filter(None, ends), default=None) if all(ends) else None,
    }
