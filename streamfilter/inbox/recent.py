"""The latest documents that an office may see, with their whole texts."""

from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

import sqlalchemy as sa

from streamfilter.events import Document
from streamfilter.inbox import archive
from streamfilter.inbox import tables as t
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids

MOST_DOCUMENTS, MOST_BYTES = 500, 16 * 2**20


class Recent(NamedTuple):
    """A document, the path of its page, and whether the office was sent it."""

    document: Document
    path: str
    in_inbox: bool


def recent_documents(database: Database, ids: Ids) -> list[Recent]:
    """Newest first, up to either limit. They have their authors, but do not say whom else they were for."""
    listed = archive.find(database, ids, limit=MOST_DOCUMENTS)[0]
    versions, members, numbers = t.versions.c, t.version_members.c, [one.version for one in listed]
    with database.reading() as connection:
        sizes = sa.select(sa.func.length(versions.text)).where(versions.id.in_(numbers)).order_by(versions.id.desc())
        numbers = numbers[: max(sum(total <= MOST_BYTES for total in accumulate(connection.scalars(sizes).all())), 1)]
        texts = {
            row.id: row.text
            for row in connection.execute(sa.select(*versions["id", "text"]).where(versions.id.in_(numbers)))
        }
        own = sa.select(t.archive.c.version).where(t.archive.c.version.in_(numbers), archive.sent_to(ids))
        sent = set(connection.scalars(own))
        authors = defaultdict(list)
        written = sa.select(*members["version", "mp_id"]).filter_by(relation=archive.AUTHOR)
        for version, mp_id in connection.execute(written.where(members.version.in_(numbers))):
            authors[version].append(mp_id)
    return [
        Recent(
            one.details.with_text(bytes(texts[one.version]).decode(), authors=tuple(authors[one.version])),
            f"/documents/{one.key}",
            one.version in sent,
        )
        for one in listed
        if one.version in texts
    ]
