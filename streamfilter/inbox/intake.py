"""Stores notifications in the inbox, exactly once: one item for each member and document."""

import datetime as dt
import logging
import math
import re
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from streamfilter.bus.interface import Message
from streamfilter.errors import RecordError
from streamfilter.events import Document, Notification, Routing
from streamfilter.events.outputs import notification_id
from streamfilter.inbox import offices, outcomes, positions, search
from streamfilter.inbox.archive import UNDATED, document_key
from streamfilter.inbox.archiving import came_live
from streamfilter.inbox.database import Database
from streamfilter.inbox.tables import counter, documents, inboxes, items, withdrawals
from streamfilter.members import Directory
from streamfilter.members.admission import barred
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

Row = dict[str, Any]
_MEMBER_ID = re.compile(r"[^\x00-\x1f]{1,512}")
_EVENT_ID = re.compile(r"[!-~]{1,200}")  # it travels in a header
_SEARCHED_CHARACTERS = 20_000
_SHOWN = "score", "arrived", "details", "words", "starts", "event"
_HISTORY = (
    *("id", "document_key", "mp_id", "alert", "unread", "backfill"),
    *("versions", "details", "last_offset", "last_published"),
)


def store_notifications(
    database: Database, settings: Settings, messages: Sequence[Message], directory: Directory | None = None
) -> Counter[str]:
    """Store a batch of one topic, with its positions. Counts what was `stored`, `repeat`, `barred` or `invalid`."""
    directory = directory or Directory()
    zone = ZoneInfo(settings.time_zone)
    rows = [_row(message, zone, settings.backfill_days, database.sqlite) for message in messages]
    with database.writing() as connection:
        new = positions.advance(connection, positions.source(settings, messages[0].topic), messages)
        valid = [row for row in compress(rows, new) if row]
        refused = offices.erased_ids(connection).union(
            filter(partial(barred, directory), {row["mp_id"] for row in valid})
        )
        keys = withdrawals.c.document_key
        withdrawn = set(connection.scalars(sa.select(keys).where(keys.in_({row["document_key"] for row in valid}))))
        allowed = [row for row in valid if row["mp_id"] not in refused and row["document_key"] not in withdrawn]
        stored = _merge(connection, allowed, directory, zone) if allowed else 0
    return Counter(
        stored=stored, repeat=len(allowed) - stored, barred=len(valid) - len(allowed), invalid=sum(new) - len(valid)
    )


def store_routings(database: Database, settings: Settings, messages: Sequence[Message]) -> None:
    """Store the text of each document that somebody was sent, for feedback, and note its latest version and reach."""
    routings = [_routing(message) for message in messages]
    with database.writing() as connection:
        new = positions.advance(connection, positions.source(settings, messages[0].topic), messages)
        latest: dict[str, Row] = {}
        last: dict[str, Routing] = {}
        live = came_live(connection, [one.document_id for one in routings if one and one.backfill])
        for routing, message in compress(zip(routings, messages, strict=True), new):
            if routing and not (routing.backfill and routing.document_id in live):
                key = document_key(routing.document_id)
                latest[key], last[key] = latest.get(key, {}) | _document_row(key, routing, message), routing
        if last:
            outcomes.note_routings(connection, last)
        for key in _alerted(connection, [key for key, routing in last.items() if routing.backfill]):
            del latest[key]  # it came live before the archive began, and offices have that version
        if sent := {key: row for key, row in latest.items() if "body" in row}:
            connection.execute(documents.delete().where(documents.c.document_key.in_(sent)))
            connection.execute(documents.insert(), list(sent.values()))
        if unsent := [row | {"key": key} for key, row in latest.items() if key not in sent]:
            connection.execute(documents.update().where(documents.c.document_key == sa.bindparam("key")), unsent)


def _alerted(connection: sa.Connection, keys: Sequence[str]) -> Sequence[str]:
    """Those of these documents that some member has from outside a backfill."""
    alerts = sa.select(items.c.document_key).distinct().where(items.c.document_key.in_(keys), items.c.alert > 0)
    return connection.scalars(alerts).all() if keys else []


def _merge(connection: sa.Connection, rows: list[Row], directory: Directory, zone: ZoneInfo) -> int:
    """Apply notifications in order to the items that they belong to. Returns how many changed an item.

    A backfill's item is stored as read, and has no `alert`. It never replaces a live one, and a live one replaces it.
    """
    keys = {row["document_key"] for row in rows}
    found = connection.execute(sa.select(*items.c[_HISTORY]).where(items.c.document_key.in_(keys))).mappings()
    known = {(item["document_key"], item["mp_id"]): dict(item) for item in found}
    # Changes count on from the clock, so that after a restore they still follow every cursor given out before it.
    change = first = max(connection.execute(sa.select(counter.c.change)).scalar_one(), time.time_ns() // 1000)
    number = last_id = connection.scalar(sa.select(sa.func.max(items.c.id))) or 0
    touched: dict[int, Row] = {}
    for row in rows:
        key = row["document_key"], row["mp_id"]
        others = (known.get((key[0], mp_id)) for mp_id in directory.ids_of(key[1]) if mp_id != key[1])
        aliased = [_whole(connection, other) for other in others if other]
        item, alerted = known.get(key), [other for other in aliased if other["alert"]]
        if not row["alert"] and (alerted or (item and item["alert"])):
            continue
        if item is None:
            change, number = change + 1, number + 1
            item = known[key] = row | {"id": number, "change": change, "alert": change if row["alert"] else 0}
            if aliased:
                _take_over(item, max(aliased, key=lambda other: other["alert"]))
        elif row["last_offset"] > item["last_offset"] or row["last_published"] > item["last_published"]:
            was_backfill = not item["alert"]
            change += _amend(
                item, row, change + 1, zone, seen_elsewhere=any(_has_seen(other, row) for other in alerted)
            )
            if was_backfill and alerted:
                _take_over(item, max(alerted, key=lambda other: other["alert"]))
        else:  # the topic is being read again, and the item is already past this message
            continue
        touched[item["id"]] = item
    if added := [item for item in touched.values() if item["id"] > last_id]:
        _insert(connection, added)
        search.index(connection, after=last_id)
    older = [item for item in touched.values() if item["id"] <= last_id]
    for size in {len(item) for item in older}:  # a statement needs the same columns in all its rows
        changes = [_changes(item) for item in older if len(item) == size]
        connection.execute(items.update().where(items.c.id == sa.bindparam("item")), changes)
    _note_changes(connection, [item for item in touched.values() if "change" in item])
    connection.execute(counter.update().values(change=change))
    return int(change - first)


def _note_changes(connection: sa.Connection, changed: list[Row]) -> None:
    """Record each member's latest change. A backfill's do not count, or every subscription would be planned again."""
    latest = dict(sorted((item["mp_id"], item["change"]) for item in changed if item["alert"]))
    if others := {item["mp_id"] for item in changed} - latest.keys():
        latest |= dict.fromkeys(others.difference(connection.scalars(sa.select(inboxes.c.mp_id))), 0)
    if latest:
        connection.execute(inboxes.delete().where(inboxes.c.mp_id.in_(latest)))
        connection.execute(inboxes.insert(), [{"mp_id": mp_id, "change": last} for mp_id, last in latest.items()])


def _amend(item: Row, row: Row, change: int, zone: ZoneInfo, seen_elsewhere: bool) -> bool:
    """Update an item from a later notification, and say whether it changed. Only an unseen version alerts."""
    item["last_offset"], item["last_published"] = row["last_offset"], max(item["last_published"], row["last_published"])
    if row["alert"] and not item["alert"]:  # it has come live, and the backfill told nobody
        item.update({name: row[name] for name in (*_SHOWN, "versions", "day", "backfill") if name in row})
        item.update(change=change, alert=change, unread=True)
        return True
    ids, seen = set(row["versions"].split()), item["versions"].split("\n")
    same = [version for version in seen if not ids.isdisjoint(version.split())]
    merged = " ".join(sorted(ids.union(*map(str.split, same))))
    item["versions"] = "\n".join([*(version for version in seen if version not in same), merged])
    if seen[-1] in same and row["details"].startswith(item["details"]):  # release 0.1.0 kept no hash of the title
        return False
    if not row["alert"]:
        item["day"] = row["day"]
    elif not same:  # an amendment is news, however old its document
        item["day"] = dt.datetime.fromtimestamp(row["arrived"], zone).date()
        item["backfill"] = item["backfill"] and row["backfill"]
    elif len(seen) == 1 and row["details"].split()[0] != item["details"].split()[0]:
        item.update(day=row["day"], backfill=row["backfill"])
    item.update({name: row[name] for name in _SHOWN if name in row}, change=change)
    if row["alert"] and not same and not seen_elsewhere:
        item.update(alert=change, unread=True)
    return True


def _whole(connection: sa.Connection, item: Row) -> Row:
    """An item of this batch, with the columns that were not read for it."""
    return {**(connection.execute(items.select().filter_by(id=item["id"])).mappings().first() or {}), **item}


def _has_seen(item: Row, row: Row) -> bool:
    """Whether an item under another of the member's ids has had the version of this notification."""

    def shares_version(one: Row, other: Row) -> bool:
        data = Notification.parse(one["event"]).data
        return notification_id(data.document_id, data.fingerprint, other["mp_id"]) in other["versions"].split()

    return shares_version(row, item) or shares_version(item, row)  # the second finds it by its `other_id`


def _take_over(item: Row, earlier: Row) -> None:
    """Make a new item continue one under another of the member's ids, which it hides but leaves as it is.

    So a wrong alias can be taken back, and a version that the office has had alerts nobody.
    """
    versions = earlier["versions"].split("\n") if earlier["alert"] else []
    if versions and _has_seen(earlier, item):
        item.update({name: earlier[name] for name in ("alert", "unread", "day", "backfill")})
        versions.pop()
    item.update(relevant=earlier["relevant"], versions="\n".join([*versions, item["versions"]]))


def _changes(item: Row) -> Row:
    fixed = "id", "document_key", "mp_id"
    return {name: value for name, value in item.items() if name not in fixed} | {"item": item["id"]}


def _insert(connection: sa.Connection, rows: list[Row]) -> None:
    names = list(rows[0])
    if connection.dialect.name == "sqlite":  # SQLAlchemy's work on each value would cost as much as the insert
        values = [tuple((row | {"day": row["day"].isoformat()}).values()) for row in rows]
        connection.exec_driver_sql(
            f"INSERT INTO items ({', '.join(names)}) VALUES (?{', ?' * (len(names) - 1)})", values
        )
        return
    # COPY costs a fraction of what INSERT does, on both sides. It goes past SQLAlchemy, so errors are wrapped here.
    driver, failure = connection.connection.driver_connection, connection.dialect.loaded_dbapi.Error
    try:
        with driver.cursor().copy(f"COPY items ({', '.join(names)}) FROM STDIN") as copy:  # type: ignore[union-attr]
            for row in rows:
                copy.write_row([row[name] for name in names])
    except failure as error:
        raise sa.exc.DBAPIError.instance("COPY items", None, error, failure) from None


def _row(message: Message, zone: ZoneInfo, backfill_days: int, sqlite: bool) -> Row | None:
    try:
        event = Notification.parse(message.value)
        data = event.data
        if not (_EVENT_ID.fullmatch(event.id) and _MEMBER_ID.fullmatch(data.mp_id) and data.mp_id == event.subject):
            raise RecordError("the event's id or the member's id is not usable")
        if not math.isfinite(data.score + data.threshold):
            raise RecordError("the score and the threshold must be numbers")
    except RecordError as error:
        _report(message, error)
        return None
    day, backfill = dt.datetime.fromtimestamp(message.timestamp, zone).date(), False
    if data.backfill:
        day, backfill = min(data.date or UNDATED, day), True
    elif data.date and (day - data.date).days > backfill_days:
        day, backfill = data.date, True
    text = " ".join([data.document_id, data.title or "", *data.terms, data.passage or ""])
    return {
        "document_key": document_key(data.document_id),
        "mp_id": data.mp_id,
        "day": day,
        "score": data.score,
        "alert": not data.backfill,  # until `_merge` gives it the change's number
        "unread": not data.backfill,
        "relevant": None,
        "backfill": backfill,
        "arrived": message.timestamp,
        "last_offset": message.offset,
        "last_published": message.timestamp,
        "versions": f"{data.other_id} {event.id}" if _EVENT_ID.fullmatch(data.other_id or "") else event.id,
        "details": f"{data.date} {document_key(data.url or '')} {document_key(''.join((data.title or '').split()))}",
        **search.columns(data.mp_id, text[:_SEARCHED_CHARACTERS], sqlite=sqlite),
        "event": message.value,
    }


def _routing(message: Message) -> Routing | None:
    if message.value is None:
        return None
    try:
        return Routing.parse(message.value)
    except RecordError as error:
        _report(message, error)
        return None


def _document_row(key: str, routing: Routing, message: Message) -> Row:
    published = routing.routed_at or message.timestamp
    row = {"document_key": key, "fingerprint": document_key(routing.fingerprint), "published": published}
    if not routing.notified:
        return row
    body = Document.model_construct(id=routing.document_id, title=routing.title, text=routing.text, tags=routing.tags)
    return row | {"body": body.dump()}


def _report(message: Message, error: RecordError) -> None:
    log.warning("skipped %s partition %d offset %d: %s", message.topic, message.partition, message.offset, error)
