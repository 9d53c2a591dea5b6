"""Parsing dates as people write them. One that could be read in two ways is never guessed."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import lru_cache
from itertools import chain
from typing import get_args
from zoneinfo import ZoneInfo

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.options import DateOrder
from streamfilter.ingest.sources import Source
from streamfilter.ingest.spool import Spool
from streamfilter.ingest.strings import slug

_DATE_FIELDS = ("date", "start", "end")
_MONTH_NAMES = (
    "january jan enero ene janvier janv januar janner januari gennaio janeiro gener xaneiro",
    "february feb febrero fevrier fevr februar februari febbraio fevereiro febrer febreiro",
    "march mar marzo mars marz maart marco marc marts",
    "april apr abril abr avril avr aprile",
    "may mayo mai mei maggio maio maig maj",
    "june jun junio juin juni giugno junho juny xuno",
    "july jul julio juillet juil juli luglio julho juliol xullo",
    "august aug agosto ago aout augustus agost augusti",
    "september sep sept septiembre setiembre septembre settembre setembro setembre",
    "october oct octubre octobre oktober okt ottobre outubro",
    "november nov noviembre novembre novembro",
    "december dec diciembre dic decembre dezember dez dicembre dezembro desembre decembro desember",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|er|º|\.)?"
_MONTH = r"(?P<month>[^\W\d_]{3,10})\.?"
_YEAR = r"(?P<year>\d{4}|(?<=[-/])\d\d|\d\d$)(?!\d)"
_UNAMBIGUOUS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<!\d)(?P<year>\d{4})[-/._](?P<month>\d{1,2})[-/._](?P<day>\d{1,2})(?!\d)",
        rf"(?<!\d){_DAY}[-/\s]*(?:of\s+|de\s+|d['’])?{_MONTH},?[-/\s]*(?:del?\s+)?{_YEAR}",
        rf"\b{_MONTH}[-/\s]+{_DAY}(?:,\s*|[-/\s]+)(?:\d\d:\d\d:\d\d\s+(?:\w+\s+)?)?{_YEAR}",
        r"(?<![\d.])(?P<day>\d{1,2})\. ?(?P<month>\d{1,2})\. ?(?P<year>\d{4})(?!\d)",
    )
]
NUMERIC = re.compile(r"(?<![\d/.-])(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)(?![\d/])")
_SPREADSHEET_EPOCH = dt.date(1899, 12, 30)


class AmbiguousDate(RecordError):
    """Both the day and the month could come first."""


def _day(year: str, month: str, day: str) -> dt.date | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    with suppress(ValueError):
        return dt.date(century + int(year), int(month) if month.isdigit() else _MONTHS.get(slug(month), 0), int(day))
    return None


def _readings(text: str) -> dict[DateOrder, dt.date]:
    """The days that a date of three numbers may mean. Nobody writes the month first between dots."""
    if not (match := NUMERIC.search(text)):
        return {}
    first, separator, second, year = match.groups()
    days = _day(year, second, first), None if separator == "." else _day(year, first, second)
    return {order: day for order, day in zip(get_args(DateOrder), days, strict=True) if day}


def _written(text: str) -> dt.date | None:
    matches = sorted(chain.from_iterable(pattern.finditer(text) for pattern in _UNAMBIGUOUS), key=re.Match.start)
    return next(filter(None, (_day(*match.group("year", "month", "day")) for match in matches)), None)


def find_date(text: str, order: DateOrder | None = None) -> dt.date | None:
    """The first full date in running text, unless it is ambiguous."""
    with suppress(RecordError):
        return _written(text) or _numeric(text, order)
    return None


def date_span(text: str) -> tuple[int, int] | None:
    """Where the first full date in running text starts and ends."""
    written = chain.from_iterable(pattern.finditer(text) for pattern in _UNAMBIGUOUS)
    spans = [match.span() for match in written if _day(*match.group("year", "month", "day"))]
    return min(spans or [match.span() for match in NUMERIC.finditer(text)], default=None)


def local_day(timestamp: str, time_zone: str) -> dt.date | None:
    """The day of a feed's or an email's timestamp, as written. UTC names no place, so it means `time_zone`."""
    timestamp = timestamp.strip()[:100]
    for parse in (dt.datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            when = parse(timestamp)
            # Midnight stands for a day with no time.
            if when.utcoffset() == dt.timedelta() and when.time() != dt.time() and time_zone != "UTC":
                when = when.astimezone(ZoneInfo(time_zone))
            return when.date()
    return find_date(timestamp)


def _numeric(text: str, order: DateOrder | None) -> dt.date | None:
    readings = _readings(text)
    if len(set(readings.values())) < 2:
        return next(iter(readings.values()), None)
    if not order:
        raise AmbiguousDate(f"the date {text!r} is ambiguous: give --dates day-first or --dates month-first")
    return readings[order]


@lru_cache(maxsize=1024)
def parse_date(text: str, order: DateOrder | None = None) -> dt.date | None:
    """The day that a cell names, or None for an empty one."""
    if not (text := text.strip()):
        return None
    with suppress(ValueError):
        return dt.datetime.fromisoformat(text).date()
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + dt.timedelta(int(text[:5]))
    if re.fullmatch(r"1\d{9}(\d{3}|\.\d+)?", text):
        return dt.datetime.fromtimestamp(int(text[:10]), dt.UTC).date()
    if len(text) > 80 or not (day := _written(text) or _numeric(text, order)):
        raise RecordError(f"{text[:40]!r} is not a date: write it as YYYY-MM-DD")
    return day


def with_dates(rows: Iterable[Row], source: Source, context: Context) -> Iterator[Row]:
    """Parse the rows' dates. From the first ambiguous one, rows wait until the whole file has shown its order."""
    orders: set[DateOrder] = set()
    dated = [name for name in _DATE_FIELDS if name in context.record.model_fields]  # unknown fields are ignored

    def observed(row: Row) -> Row:
        for name in dated:
            value = row[1].get(name)
            if isinstance(value, str) and value[4:5] != "-" and len(readings := _readings(value[:80])) == 1:
                orders.update(readings)
        return row

    def parsed(rows: Iterable[Row], order: DateOrder | None, waiting: list[Row] | None) -> Iterator[Row]:
        for location, fields in rows:
            try:
                for name in dated:
                    if isinstance(value := fields.get(name), str | int | float):
                        fields[name] = parse_date(str(value), order)
            except RecordError as error:
                if isinstance(error, AmbiguousDate) and waiting is not None:
                    waiting.append((location, fields))
                    return
                context.report.refuse(source.at(location), str(error))
            else:
                yield location, fields

    remaining = map(observed, rows)
    waiting: list[Row] = []
    yield from parsed(remaining, context.options.dates, waiting)
    if waiting:
        with Spool() as spool:
            span = spool.write(chain(waiting, remaining))
            yield from parsed(spool.read(span), orders.pop() if len(orders) == 1 else None, None)
