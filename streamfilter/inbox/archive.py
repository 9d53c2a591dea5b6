"""Reading the archive: lists of documents, their versions, and who may see which."""

import datetime as dt
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from streamfilter.events import Document, Record, Withdrawal
from streamfilter.events.inputs import Original
from streamfilter.events.outputs import notification_id
from streamfilter.inbox import tables as t
from streamfilter.inbox import text_search
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids

READER, AUTHOR = "reader", "author"
"""How a version names a member: in `only_for`, or in `authors`."""
OPENING_BYTES = 12_000
"""How much of each text comes with a list."""
UNDATED = dt.date.min
"""The day under which a backfill's document is filed if it has no date. The day of its loading would make it news."""
BACKFILLED = t.archive.c.version < 0
"""The rows of `archive` whose document has come only in a backfill."""
_LONGEST_TAG = 200


def document_key(document_id: str) -> str:
    """A short stand-in for an id that may be too long to index."""
    return hashlib.blake2b(document_id.encode(), digest_size=12).hexdigest()


def tag_key(tag: str) -> str:
    """A tag as the archive looks it up."""
    return " ".join(tag.replace("\0", " ").casefold().split())[:_LONGEST_TAG]


class Details(Record):
    """A stored version without its text. It names no member."""

    id: str
    title: str | None = None
    date: dt.date | None = None
    url: str | None = None
    tags: tuple[str, ...] = ()
    language: str | None = None
    same_version_as: str | None = None
    backfill: bool | None = None
    streamfilter_source: str = "bus"
    streamfilter_original: Original | None = None

    @property
    def heading(self) -> str:
        return " ".join((self.title or "").split()) or self.id

    def with_text(self, text: str, **more: Any) -> Document:
        shared = {name: value for name, value in self if name in Document.model_fields}
        return Document.model_construct(**shared, text=text or None, **more)


class Version(NamedTuple):
    """One version of a document."""

    id: int
    key: str
    fingerprints: list[str]
    """The first is the one that notifications carry."""
    published: float
    named: bool
    legacy: bool
    details: Details


class Listed(NamedTuple):
    """A document in a list, with the start of its text and what became of it."""

    version: int
    key: str
    published: float
    named: bool
    details: Details
    opening: str
    reached: int | None
    """How many members the filter sent it to. None if it has yet to, or if it was for named members."""
    reason: str | None
    sent_by_hand: int
    withdrawn: bool


@dataclass(frozen=True)
class Filters:
    """What a search asks of a document, beside its words."""

    date_from: dt.date | None = None
    date_to: dt.date | None = None
    tag: str = ""
    source: str = ""

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        """The tests of a row of `archive`."""
        found = []
        if self.date_from:
            found.append(t.archive.c.day >= self.date_from)
        if self.date_to:
            found.append((t.archive.c.day <= self.date_to) & (t.archive.c.day > UNDATED))
        if tag := tag_key(self.tag):
            found.append(t.archive.c.version.in_(sa.select(t.archive_tags.c.version).filter_by(tag=tag)))
        if self.source:
            found.append(t.archive.c.source == self.source.replace("\0", ""))
        return found


def _about(table: sa.Table) -> sa.ColumnElement[bool]:
    return table.c.document_key == t.archive.c.document_key


WITHDRAWN = sa.exists().where(_about(t.withdrawals)).correlate(t.archive)
QUEUED = sa.exists().where(_about(t.outcomes), t.outcomes.c.queued).correlate(t.archive) & ~t.archive.c.named
"""The documents that reached nobody, and that the desk has yet to deal with."""


def open_to(ids: Ids) -> sa.ColumnElement[bool]:
    """The rows of `archive` that an office may see, withdrawals aside."""
    members = t.version_members.c
    listed = sa.exists().where(members.version == t.archive.c.version, members.relation == READER)
    return ~t.archive.c.named | listed.where(members.mp_id.in_(ids)).correlate(t.archive)


def sent_to(ids: Ids) -> sa.ColumnElement[bool]:
    """The rows of `archive` that are in an office's inbox."""
    return sa.exists().where(_about(t.items), t.items.c.mp_id.in_(ids)).correlate(t.archive)


def find(
    database: Database,
    ids: Ids,
    *conditions: sa.ColumnElement[bool],
    query: str = "",
    before: int | None = None,
    limit: int = 25,
) -> tuple[list[Listed], int | None]:
    """The latest documents that an office, or with no `ids` the desk, may see. Also the next page's `before`."""
    chosen = sa.select(t.archive.c.version).where(*conditions).order_by(t.archive.c.version.desc()).limit(limit + 1)
    if ids:
        chosen = chosen.where(open_to(ids), ~t.archive.c.legacy | sent_to(ids), ~WITHDRAWN)
    if before is not None:
        chosen = chosen.where(t.archive.c.version < before)
    with database.reading() as connection:
        if query.strip():
            chosen = chosen.where(text_search.matches(connection, query))
        numbers = connection.scalars(chosen).all()
        listed = _listed(connection, numbers[:limit])
    return listed, numbers[limit - 1] if len(numbers) > limit else None


def summary(database: Database, key: str) -> Listed | None:
    """One document, as the desk's lists show it."""
    return next(iter(find(database, (), t.archive.c.document_key == key)[0]), None)


def _listed(connection: sa.Connection, numbers: Sequence[int]) -> list[Listed]:
    by_hand = sa.select(sa.func.count()).where(_about(t.hand_sent)).correlate(t.archive).scalar_subquery()
    opening = sa.func.substr(t.versions.c.text, 1, OPENING_BYTES)
    columns = *t.archive.c["version", "document_key", "published", "named"], t.versions.c.record, opening
    rows = (
        sa.select(*columns, *t.outcomes.c["reached", "reason"], by_hand, WITHDRAWN)
        .select_from(t.archive.join(t.versions).outerjoin(t.outcomes, _about(t.outcomes)))
        .where(t.archive.c.version.in_(numbers))
        .order_by(t.archive.c.version.desc())
    )
    return [
        Listed(version, key, at, named, Details.parse(record), bytes(text or b"").decode(errors="ignore"), *rest)
        for version, key, at, named, record, text, *rest in connection.execute(rows)
    ]


def sources(database: Database) -> list[str]:
    """The sources that documents have come from, in alphabetical order."""
    found: list[str] = []
    with database.reading() as connection:  # a step through the index for each, where DISTINCT would read it all
        following = sa.select(sa.func.min(t.archive.c.source))
        while source := connection.scalar(following.where(t.archive.c.source > "".join(found[-1:]))):
            found.append(source)
    return found


def versions_of(database: Database, ids: Ids, key: str) -> list[Version]:
    """The versions that an office, or with no `ids` the desk, may read, oldest first. Withdrawals are not looked at.

    An office may read what it was sent, and otherwise what is not for named others. A version from before the
    archive also needs the document to be in its inbox.
    """
    columns = t.versions.c["id", "fingerprints", "published", "named", "legacy", "record"]
    with database.reading() as connection:
        rows = connection.execute(sa.select(*columns).filter_by(document_key=key).order_by(t.versions.c.id))
        found = [Version(row[0], key, row[1].split(), row[2], row[3], row[4], Details.parse(row[5])) for row in rows]
        if not ids or not any(version.named or version.legacy for version in found):
            return found
        own = sa.select(t.items.c.versions).filter_by(document_key=key).where(t.items.c.mp_id.in_(ids))
        had = set(" ".join(connection.scalars(own)).split())
        readers = sa.select(t.version_members.c.version).filter_by(relation=READER).join(t.versions)
        addressed = set(
            connection.scalars(readers.where(t.versions.c.document_key == key, t.version_members.c.mp_id.in_(ids)))
        )

    def readable(version: Version) -> bool:
        sent = (notification_id(version.details.id, mark, mp_id) for mark in version.fingerprints for mp_id in ids)
        allowed = (not version.named or version.id in addressed) and (not version.legacy or bool(had))
        return allowed or not had.isdisjoint(sent)

    return list(filter(readable, found))


def document_of(database: Database, version: Version) -> Document:
    """A version as it was published, with its whole text."""
    members = sa.select(*t.version_members.c["relation", "mp_id"]).filter_by(version=version.id).order_by("mp_id")
    with database.reading() as connection:
        text = connection.scalar(sa.select(t.versions.c.text).filter_by(id=version.id)) or b""
        named = connection.execute(members).all()
    authors, readers = (tuple(row.mp_id for row in named if row.relation == one) for one in (AUTHOR, READER))
    return version.details.with_text(text.decode(), authors=authors, only_for=readers if version.named else None)


def withdrawal_of(database: Database, key: str) -> Withdrawal | None:
    with database.reading() as connection:
        record = connection.scalar(sa.select(t.withdrawals.c.record).filter_by(document_key=key))
    return Withdrawal.parse(record) if record else None
