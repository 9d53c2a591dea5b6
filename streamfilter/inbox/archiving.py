"""Stores published documents in the archive: each version's text once, and the latest in the search index."""

import datetime as dt
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import compress, count
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from streamfilter.bus.interface import Message
from streamfilter.documents.originals import Originals
from streamfilter.errors import RecordError
from streamfilter.events.inputs import ReplayedDocument
from streamfilter.inbox import offices, positions, text_search
from streamfilter.inbox import tables as t
from streamfilter.inbox.archive import AUTHOR, BACKFILLED, READER, UNDATED, Details, document_key, tag_key
from streamfilter.inbox.database import Database
from streamfilter.settings import Settings

_PRUNED_AT_ONCE = 500
_BEFORE_BACKFILL = -(2**40)
"""The ids of a backfill's versions rise from here."""


class _Arrival(NamedTuple):
    message: Message
    document: ReplayedDocument
    key: str
    fingerprints: list[str]
    words: str


def store_documents(database: Database, settings: Settings, messages: Sequence[Message]) -> None:
    """Store a batch of the documents topic, with its positions. What cannot be read is the filter's to report."""
    arrivals = [_arrival(message) for message in messages]
    with database.writing() as connection:
        new = positions.advance(connection, positions.source(settings, messages[0].topic), messages)
        for run in _without_repeats([arrival for arrival in compress(arrivals, new) if arrival]):
            _store(connection, run, ZoneInfo(settings.time_zone))


def came_live(connection: sa.Connection, document_ids: Collection[str]) -> set[str]:
    """Those of these documents that the archive has from outside a backfill, and that no backfill may replace."""
    names = {document_key(name): name for name in document_ids}
    live = sa.select(t.archive.c.document_key).where(t.archive.c.document_key.in_(names), ~BACKFILLED)
    return {names[key] for key in connection.scalars(live)} if names else set()


def prune(database: Database, settings: Settings, now: float | None = None) -> int:
    """Delete the documents last published over `archive_days` ago, with their files. Returns how many."""
    if settings.archive_days is None:
        return 0
    before, deleted = (now or time.time()) - settings.archive_days * 86_400, 0
    old = sa.select(t.archive.c.document_key).where(t.archive.c.published < before).limit(_PRUNED_AT_ONCE)
    originals, files = Originals(settings), sa.select(t.versions.c.original).where(t.versions.c.original.is_not(None))
    while True:
        with database.writing() as connection:
            if not (keys := connection.scalars(old).all()):
                connection.execute(t.refusals.delete().where(t.refusals.c.at < before))
                return deleted
            theirs = set(connection.scalars(files.where(t.versions.c.document_key.in_(keys))))
            for table in (t.archive, t.versions, t.outcomes, t.hand_sent):
                connection.execute(table.delete().where(table.c.document_key.in_(keys)))
            unused = theirs.difference(connection.scalars(files.where(t.versions.c.original.in_(theirs))))
        for digest in unused:
            originals.remove(digest)
        deleted += len(keys)


def _arrival(message: Message) -> _Arrival | None:
    from streamfilter.text.fingerprint import fingerprints  # loads numba

    with suppress(RecordError):
        document = ReplayedDocument.parse(message.value)
        if document.backfill:
            document = document.model_copy(update={"streamfilter_source": "backfill"})
        title, text = document.title or "", document.text or ""
        marks = filter(None, [document.same_version_as, *fingerprints([title.encode(), text.encode()])[0]])
        words = text_search.indexed_words(" . ".join([document.id, title, *document.tags, text]))
        return _Arrival(message, document, document_key(document.id), list(dict.fromkeys(marks)), words)
    return None


def _without_repeats(arrivals: list[_Arrival]) -> Iterator[dict[str, _Arrival]]:
    """Cut a batch into runs in which no document occurs twice, so that each takes a few statements."""
    run: dict[str, _Arrival] = {}
    for arrival in arrivals:
        if arrival.key in run:
            yield run
            run = {}
        run[arrival.key] = arrival
    if run:
        yield run


def _store(connection: sa.Connection, run: dict[str, _Arrival], zone: ZoneInfo) -> None:
    latest = sa.select(t.archive, *t.versions.c["fingerprints", "record"]).join(t.versions)
    known = {row.document_key: row for row in connection.execute(latest.where(t.archive.c.document_key.in_(run)))}
    live_ids, backfill_ids = _new_ids(connection, above=0), _new_ids(connection, above=_BEFORE_BACKFILL, below=0)
    start, erased = connection.execute(sa.select(t.archive_start.c.at)).scalar_one(), offices.erased_ids(connection)
    rows: dict[sa.Table, list[dict[str, Any]]] = {
        t.versions: [],
        t.version_members: [],
        t.archive: [],
        t.archive_tags: [],
    }
    words, superseded, rewritten = {}, [], []
    for key, (message, document, _, marks, indexed) in run.items():
        old, at = known.get(key), min(max(message.timestamp, 0), time.time())  # a producer may set any time
        if old and (document.streamfilter_replay or (message.offset <= old.last_offset and at <= old.last_published)):
            continue  # a replay's copy, or the topic is being read again
        if old and document.backfill and old.version > 0:
            continue  # a backfill replaces nothing that came live
        # Of a document that is known only by a replay's copy, nobody can tell whom it was first meant for.
        legacy = document.streamfilter_replay or (at < start and not document.streamfilter_source)
        readers = document.only_for
        named, published = readers is not None, at
        if old and not set(marks).isdisjoint(old.fingerprints.split()):  # the same version, perhaps with other details
            version, published = old.version, old.published
            marks = list(dict.fromkeys([*marks, *old.fingerprints.split()]))
            if named and old.named:
                readers = (*_readers(connection, version), *(readers or ()))
            original = document.streamfilter_original or Details.parse(old.record).streamfilter_original
            document = document.model_copy(update={"streamfilter_original": original})
            rewritten.append(version)
            if version < 0 and not document.backfill:  # it is news only now
                version, published = next(live_ids), at
        else:
            version = next(backfill_ids if document.backfill else live_ids)
        if old:
            superseded.append(old.version)
        shared = {"document_key": key, "published": published, "named": named, "legacy": legacy}
        file = document.streamfilter_original
        rows[t.versions].append(
            shared
            | {"id": version, "fingerprints": " ".join(marks), "original": file and file.sha256}
            | {"record": _record(document), "text": (document.text or "").encode()}
        )
        rows[t.version_members] += [
            {"version": version, "relation": relation, "mp_id": mp_id}
            for relation, mp_ids in ((READER, readers or ()), (AUTHOR, document.authors))
            for mp_id in set(mp_ids) - erased
        ]
        day = document.date or (UNDATED if document.backfill else dt.datetime.fromtimestamp(published, zone).date())
        rows[t.archive].append(
            shared
            | {"version": version, "day": day, "source": document.streamfilter_source or "bus"}
            | {"last_offset": message.offset, "last_published": max(at, old.last_published if old else 0)}
        )
        rows[t.archive_tags] += [{"version": version, "tag": tag} for tag in set(map(tag_key, document.tags))]
        words[version] = indexed
    if superseded:
        connection.execute(t.archive.delete().where(t.archive.c.version.in_(superseded)))
        connection.execute(t.versions.delete().where(t.versions.c.id.in_(rewritten)))
    for table, added in rows.items():
        if added:
            connection.execute(table.insert(), added)
    if words:
        text_search.index(connection, words)


def _new_ids(connection: sa.Connection, above: int, below: int = 2**62) -> Iterator[int]:
    """Ids for new versions, which follow all those in this range."""
    ids = t.versions.c.id
    last = connection.scalar(sa.select(ids).where(ids > above, ids < below).order_by(ids.desc()).limit(1))
    yield from count((last or above) + 1)


def _record(document: ReplayedDocument) -> bytes:
    return document.model_dump_json(include=set(Details.model_fields), exclude_none=True).encode()


def _readers(connection: sa.Connection, version: int) -> Sequence[str]:
    return connection.scalars(sa.select(t.version_members.c.mp_id).filter_by(version=version, relation=READER)).all()
