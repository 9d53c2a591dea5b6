"""The monthly report's totals. They are worked out now and then, not on request, and name no member.

So nobody can send something to one office and watch a figure move when it is read.
"""

import datetime as dt
import time
from collections import defaultdict
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import BaseModel

from streamfilter.inbox import tables as t
from streamfilter.inbox.archive import BACKFILLED
from streamfilter.inbox.database import Database
from streamfilter.settings import Settings

MIN_OFFICES = 5
"""A share is given only if it covers this many offices."""


class Totals(BaseModel):
    """One month's figures."""

    taken: float = 0
    """When they were worked out."""
    days: dict[int, tuple[int, int]] = {}
    """For each day of the month, the documents published, and how many of those the filter sent to nobody."""
    alerts: int = 0
    offices: int = 0
    """How many were sent anything."""
    read: int | None = None
    """The percentage of the alerts that were read or marked."""
    relevant: int | None = None
    """The percentage of the marks that say `relevant`."""

    @property
    def documents(self) -> int:
        return sum(published for published, _ in self.days.values())

    @property
    def unreached(self) -> int:
        return sum(unreached for _, unreached in self.days.values())


def months(database: Database) -> dict[str, Totals]:
    """The totals of each month, such as `2026-03`, oldest first."""
    with database.reading() as connection:
        rows = connection.execute(t.reports.select().order_by(t.reports.c.month))
        return {row.month: Totals.model_validate_json(row.totals) for row in rows}


def refresh(database: Database, settings: Settings) -> None:
    """Work the totals out again. A day keeps its count of documents once `archive_days` has deleted them."""
    zone, now = ZoneInfo(settings.time_zone), time.time()
    found: defaultdict[str, Totals] = defaultdict(lambda: Totals(taken=now))
    with database.reading() as connection:
        _count_documents(connection, zone, found)
        _count_alerts(connection, found)
    if settings.archive_days:
        whole_after = dt.datetime.fromtimestamp(now - settings.archive_days * 86_400, zone).date().isoformat()
        for month, earlier in months(database).items():
            found[month].days |= {
                day: counts for day, counts in earlier.days.items() if f"{month}-{day:02}" <= whole_after
            }
    with database.writing() as connection:
        connection.execute(t.reports.delete())
        if rows := [{"month": month, "totals": totals.model_dump_json()} for month, totals in found.items()]:
            connection.execute(t.reports.insert(), rows)


def _count_documents(connection: sa.Connection, zone: ZoneInfo, found: defaultdict[str, Totals]) -> None:
    rows = sa.select(t.archive.c.published, t.outcomes.c.reached).outerjoin(
        t.outcomes, t.outcomes.c.document_key == t.archive.c.document_key
    )
    for published, reached in connection.execute(rows.where(~BACKFILLED)):
        day = dt.datetime.fromtimestamp(published, zone)
        days = found[f"{day.year:04}-{day.month:02}"].days
        count, unreached = days.get(day.day, (0, 0))
        days[day.day] = count + 1, unreached + (reached == 0)


def _count_alerts(connection: sa.Connection, found: defaultdict[str, Totals]) -> None:
    """Alerts count in the month under which inboxes file them, and a backfill's items are none."""
    items, count = t.items.c, sa.func.count()

    def by_month(part: sa.ColumnElement[bool], *where: sa.ColumnElement[bool]) -> list[sa.Row[str, int, int, int]]:
        month = sa.func.substr(sa.cast(items.day, sa.Text), sa.literal_column("1"), sa.literal_column("7"))
        totals = sa.select(month, count, count.filter(part), sa.func.count(items.mp_id.distinct()))
        return list(connection.execute(totals.where(items.alert > 0, *where).group_by(month)))

    for month, alerts, read, offices in by_month(~items.unread):
        totals = found[month]
        totals.alerts, totals.offices, totals.read = alerts, offices, _share(read, alerts, offices)
    for month, marks, relevant, offices in by_month(items.relevant == sa.true(), items.relevant.is_not(None)):
        found[month].relevant = _share(relevant, marks, offices)


def _share(part: int, whole: int, offices: int) -> int | None:
    return round(100 * part / whole) if offices >= MIN_OFFICES else None
