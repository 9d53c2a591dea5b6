"""Reading one member's inbox, and the marks that the office puts on it."""

import base64
import datetime as dt
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import Field, TypeAdapter

from streamfilter.errors import RecordError
from streamfilter.events import Feedback, Notification, NotificationData
from streamfilter.events.outputs import ROUTING_TEXT_BYTES
from streamfilter.inbox import archive, search, text_search
from streamfilter.inbox.archive import Filters, document_key
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids
from streamfilter.inbox.tables import archive as archived
from streamfilter.inbox.tables import documents, inboxes, items
from streamfilter.locales import N_

Order = Literal["ranked", "newest", "changes"]
Show = Literal["all", "unread", "relevant", "not-relevant"]

UNREAD_CAP = 1000
MAX_ID = 2**63 - 1
_Number = Annotated[int, Field(ge=0, le=MAX_ID)]
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f\x7f-\x9f/\\][^\x00-\x1f\x7f-\x9f]*", re.IGNORECASE)
_ORDERS: dict[Order, tuple[tuple[str, ...], TypeAdapter[Any]]] = {
    "ranked": (("day", "score", "id"), TypeAdapter(tuple[dt.date, float, _Number])),
    "newest": (("change",), TypeAdapter(tuple[_Number])),
    "changes": (("change",), TypeAdapter(tuple[_Number])),
}
_SHOWN: dict[Show, sa.ColumnElement[bool]] = {
    "all": sa.true(),
    "unread": items.c.unread.is_(True),
    "relevant": items.c.relevant == sa.true(),
    "not-relevant": items.c.relevant == sa.false(),
}


@dataclass(frozen=True)
class Item:
    """One document in one inbox, in its last published version."""

    id: int
    change: int
    alert: int
    day: dt.date
    score: float
    unread: bool
    relevant: bool | None
    backfill: bool
    arrived: float
    versions: str
    event: bytes

    @cached_property
    def data(self) -> NotificationData:
        return Notification.parse(self.event).data

    @property
    def event_id(self) -> str:
        return Notification.parse(self.event).id

    @property
    def updated(self) -> bool:
        return "\n" in self.versions

    @property
    def title(self) -> str:
        return " ".join((self.data.title or "").split()) or self.data.document_id

    @property
    def link(self) -> str | None:
        return web_address(self.data.url)


def web_address(url: str | None) -> str | None:
    """A document's source, if it is a web address. Any other scheme could run a script or open a local file."""
    url = (url or "").strip()
    return url.replace(" ", "%20") if _WEB_ADDRESS.fullmatch(url) else None


ITEMS = sa.select(*(items.c[name] for name in Item.__dataclass_fields__))


class Page(NamedTuple):
    """Some items, and the cursor of those that follow."""

    items: list[Item]
    next: str | None


def fetch(connection: sa.Connection, query: sa.Executable) -> list[Item]:
    """Run a query built on `ITEMS`."""
    return [Item(*row) for row in connection.execute(query)]


def owned(connection: sa.Connection, ids: Ids) -> sa.ColumnElement[bool]:
    """The member's items that are not withdrawn. Of a document under several of their ids, the last to change."""
    if len(ids) > 1:  # aliases that have no items are left out, since only a single id is read in index order
        ids = tuple(connection.scalars(sa.select(inboxes.c.mp_id).where(inboxes.c.mp_id.in_(ids)))) or ids[:1]
    if len(ids) == 1:
        return (items.c.mp_id == ids[0]) & items.c.withdrawn.is_(None)
    other = items.alias()
    later = other.c.document_key == items.c.document_key, other.c.mp_id.in_(ids), other.c.change > items.c.change
    return items.c.mp_id.in_(ids) & items.c.withdrawn.is_(None) & ~sa.exists().where(*later)


def page(
    database: Database,
    ids: Ids,
    *,
    order: Order = "ranked",
    show: Show = "all",
    query: str = "",
    filters: Filters | None = None,
    cursor: str | None = None,
    limit: int = 25,
    read_since: float | None = None,
) -> Page:
    """A page of the inbox. `ranked` is by day, then score. `changes` is oldest first, and always gives a cursor.

    Among the unread, those that were read at or after `read_since` keep their place. `newest` and `changes` tell
    programs what is new, so they hold a backfill's items only if something is searched or filtered for.
    """
    names, _ = _ORDERS[order]
    columns, forward = items.c[names], order == "changes"
    kept = items.c.read_at >= read_since if read_since and show == "unread" else sa.false()
    wanted = ITEMS.where(_SHOWN[show] | kept)
    if order != "ranked" and show == "all" and not query.strip() and not (filters and filters.conditions()):
        wanted = wanted.where(items.c.alert > 0)
    if cursor:
        place, last = sa.tuple_(*columns), _read_cursor(order, cursor)
        wanted = wanted.where(place > last if forward else place < last)
    wanted = wanted.order_by(*(column if forward else column.desc() for column in columns)).limit(limit + 1)
    with database.reading() as connection:
        wanted = wanted.where(owned(connection, ids))
        passing = [archive.open_to(ids), *(filters.conditions() if filters else ())]
        matching: sa.ColumnElement[bool] = sa.true()
        if query.strip():
            in_text = _archived(archive.open_to(ids), text_search.matches(connection, query))
            matching = search.matches(connection, ids, query) | in_text
        if passing[1:]:  # CASE has the filters tested first, where the planner would read every text
            matching = sa.case((_archived(*passing), matching), else_=sa.false())
        wanted = wanted.where(matching)
        found = fetch(connection, wanted)
    shown = found[:limit]
    if forward and not shown:
        return Page([], cursor or _write_cursor([0]))
    more = forward or len(found) > limit
    return Page(shown, _write_cursor([getattr(shown[-1], name) for name in names]) if more else None)


def _archived(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """The items whose document's row in the archive meets these conditions."""
    return sa.exists().where(archived.c.document_key == items.c.document_key, *conditions).correlate(items)


def outdated(database: Database, shown: Sequence[Item]) -> dict[int, float]:
    """The ids of the items whose document has a later version that the member was not sent, and when that came."""
    keys = [document_key(item.data.document_id) for item in shown]
    query = sa.select(*documents.c["document_key", "fingerprint", "published"])
    with database.reading() as connection:
        latest = {row.document_key: row for row in connection.execute(query.where(documents.c.document_key.in_(keys)))}
    return {
        item.id: last.published
        for item, last in zip(shown, map(latest.get, keys), strict=True)
        if last and last.published >= item.arrived and last.fingerprint != document_key(item.data.fingerprint)
    }


def unread(database: Database, ids: Ids, *, after: int = 0) -> int:
    """How many items are unread, of those that came after this change. It counts no further than `UNREAD_CAP`."""
    later = (items.c.change > after) & (items.c.alert > after) if after else sa.true()
    with database.reading() as connection:
        some = sa.select(items.c.id).where(owned(connection, ids), _SHOWN["unread"], later).limit(UNREAD_CAP).subquery()
        return connection.execute(sa.select(sa.func.count()).select_from(some)).scalar_one()


def latest_change(connection: sa.Connection, ids: Ids) -> int:
    """The number of the latest change to the member's items."""
    return connection.scalar(sa.select(sa.func.max(inboxes.c.change)).where(inboxes.c.mp_id.in_(ids))) or 0


def mark_read(database: Database, ids: Ids, *, through: int, item_id: int | None = None) -> float:
    """Mark one item, or all. What arrived after the change `through` was not on the page, and stays unread.

    Returns the time that it stamped on them, by which `mark_unread` can undo it.
    """
    marked = items.update().where(items.c.mp_id.in_(ids), _SHOWN["unread"], items.c.alert <= through)
    with database.writing() as connection:
        marked = marked.values(unread=False, read_at=(now := time.time()))
        connection.execute(marked if item_id is None else marked.filter_by(id=item_id))
    return now


def mark_unread(database: Database, ids: Ids, **wanted: float) -> None:
    """Make the items that have this `id` or `read_at` unread again."""
    with database.writing() as connection:
        own = items.update().where(items.c.mp_id.in_(ids))
        connection.execute(own.filter_by(**wanted).values(unread=True, read_at=None))


def find(database: Database, ids: Ids, which: int | str) -> Item | None:
    """The member's item for this document id, or for the document of their item with this number."""
    other = items.alias()
    of_number = sa.select(other.c.document_key).where(other.c.id == which, other.c.mp_id.in_(ids)).scalar_subquery()
    wanted = ITEMS.where(items.c.document_key == (of_number if isinstance(which, int) else document_key(which)))
    with database.reading() as connection:
        return next(iter(fetch(connection, wanted.where(owned(connection, ids)))), None)


def key_of(database: Database, ids: Ids, number: int) -> str | None:
    """The key of the document of the member's item with this number, even if it was withdrawn."""
    with database.reading() as connection:
        own = sa.select(items.c.document_key).filter_by(id=number).where(items.c.mp_id.in_(ids))
        key: str | None = connection.scalar(own)
    return key


def for_key(database: Database, ids: Ids, key: str) -> Item | None:
    """The member's item for the document with this key."""
    with database.reading() as connection:
        return next(iter(fetch(connection, ITEMS.filter_by(document_key=key).where(owned(connection, ids)))), None)


def feedback_on(database: Database, item: Item, relevant: bool) -> Feedback:
    """The record for the trainer, of the version that the office has. Without its text, the passage stands in."""
    data = item.data
    version = {"document_key": document_key(data.document_id), "fingerprint": document_key(data.fingerprint)}
    with database.reading() as connection:
        body = connection.scalar(sa.select(documents.c.body).filter_by(**version))
    document = json.loads(body) if body else {"title": data.title, "text": data.passage}
    for earlier in () if body else archive.versions_of(database, (), version["document_key"]):
        if data.fingerprint in earlier.fingerprints:
            text = (archive.document_of(database, earlier).text or "").encode()[:ROUTING_TEXT_BYTES]
            document |= {"text": text.decode(errors="ignore") or None, "tags": earlier.details.tags}
    return Feedback(mp_id=data.mp_id, document_id=data.document_id, relevant=relevant, **document)


def set_verdict(database: Database, ids: Ids, item: Item, relevant: bool | None) -> None:
    """Show a mark on the item's document, under all the member's ids."""
    marked = items.update().filter_by(document_key=document_key(item.data.document_id)).where(items.c.mp_id.in_(ids))
    with database.writing() as connection:
        connection.execute(marked.values(relevant=relevant))
        connection.execute(marked.where(_SHOWN["unread"]).values(unread=False, read_at=time.time()))


def _write_cursor(values: Sequence[object]) -> str:
    return base64.urlsafe_b64encode(json.dumps(values, default=str).encode()).decode().rstrip("=")


def _read_cursor(order: Order, cursor: str) -> Any:
    try:
        return _ORDERS[order][1].validate_json(base64.urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise RecordError(N_("the cursor is not one that this list gave: start again without it")) from None
