"""Documents that the desk has uploaded or pasted, kept while it checks them."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from streamfilter.events import Document
from streamfilter.events.inputs import FileDocument
from streamfilter.inbox.database import Database
from streamfilter.inbox.tables import drafts

_LISTED = 200


class Draft(NamedTuple):
    """A draft, without its file's content."""

    id: int
    document: Document
    file_name: str | None


def add(database: Database, document: Document) -> int:
    """Keep a draft, and return its number."""
    file = {"file_name": document.file_name, "content": document.content} if isinstance(document, FileDocument) else {}
    with database.writing() as connection:
        insert = drafts.insert().values(created=time.time(), **_columns(document), **file)
        return int(connection.execute(insert.returning(drafts.c.id)).scalar_one())


def titles(database: Database) -> dict[int, str]:
    """The title of each draft, oldest first."""
    with database.reading() as connection:
        rows = connection.execute(sa.select(*drafts.c["id", "title"]).order_by(drafts.c.id).limit(_LISTED))
        return {row.id: row.title for row in rows}


def get(database: Database, number: int) -> Draft | None:
    with database.reading() as connection:
        row = connection.execute(sa.select(*drafts.c["record", "file_name"]).filter_by(id=number)).first()
    return Draft(number, Document.parse(row.record), row.file_name) if row else None


def with_file(database: Database, draft: Draft) -> Document:
    """The draft's document, with the file that it came as, if any."""
    with database.reading() as connection:
        content = connection.scalar(sa.select(drafts.c.content).filter_by(id=draft.id))
    return FileDocument.of(draft.document, draft.file_name, content) if draft.file_name and content else draft.document


def change(database: Database, number: int, document: Document) -> None:
    with database.writing() as connection:
        connection.execute(drafts.update().filter_by(id=number).values(_columns(document)))


def remove(database: Database, number: int) -> None:
    with database.writing() as connection:
        connection.execute(drafts.delete().filter_by(id=number))


def _columns(document: Document) -> dict[str, str | bytes]:
    return {"title": (document.title or document.id)[:300].replace("\0", ""), "record": document.dump()}
