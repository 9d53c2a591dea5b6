"""The archive of documents, the desk's tables, withdrawals and the audit log."""

import time
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

revision = "3"
down_revision = "2"

_KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _version(parent: str, **options: Any) -> sa.Column[Any]:
    key = sa.ForeignKey(parent, ondelete="CASCADE")
    return sa.Column("version", _KEY, key, primary_key=True, autoincrement=False, **options)


def upgrade() -> None:
    _audit()
    _archive()
    _desk()
    _withdrawals()


def _audit() -> None:
    op.create_table(
        "audit",
        sa.Column("id", _KEY, primary_key=True),
        *_required(at=sa.Double, role=sa.Text, actor=sa.Text, action=sa.Text, subject=sa.Text, details=sa.Text),
        sa.Column("mp_id", sa.Text),
        sa.Index("audit_member", "mp_id", "action", "at"),
        sa.Index("audit_role", "role", "id"),
        sqlite_autoincrement=True,
    )


def _archive() -> None:
    op.bulk_insert(op.create_table("archive_start", *_required(at=sa.Double)), [{"at": time.time()}])
    op.create_table(
        "versions",
        sa.Column("id", _KEY, primary_key=True, autoincrement=False),
        *_required(document_key=sa.Text, fingerprints=sa.Text, published=sa.Double),
        *_required(named=sa.Boolean, legacy=sa.Boolean),
        sa.Column("original", sa.Text, index=True),
        *_required(record=sa.LargeBinary, text=sa.LargeBinary),
        sa.Index("versions_document", "document_key", "id"),
    )
    op.create_table(
        "version_members",
        _version("versions.id"),
        sa.Column("relation", sa.Text, primary_key=True),
        sa.Column("mp_id", sa.Text, primary_key=True, index=True),
    )
    op.create_table(
        "archive",
        _version("versions.id"),
        *_required(document_key=sa.Text, day=sa.Date, source=sa.Text, published=sa.Double),
        *_required(named=sa.Boolean, legacy=sa.Boolean, last_offset=sa.BigInteger, last_published=sa.Double),
        sa.Index("archive_document", "document_key", unique=True),
        sa.Index("archive_day", "day"),
        sa.Index("archive_source", "source", "version"),
        sa.Index("archive_published", "published"),
    )
    op.create_table(
        "archive_tags", sa.Column("tag", sa.Text, primary_key=True), _version("archive.version", index=True)
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute("CREATE VIRTUAL TABLE archive_search USING fts5(words, tokenize=ascii, detail=none, columnsize=0)")
        op.execute(
            "CREATE TRIGGER archive_deleted AFTER DELETE ON archive "
            "BEGIN DELETE FROM archive_search WHERE rowid = old.version; END"
        )
    else:
        op.create_table("archive_search", _version("archive.version"), *_required(words=TSVECTOR))
        op.create_index("archive_search_words", "archive_search", ["words"], postgresql_using="gin")


def _desk() -> None:
    op.create_table(
        "outcomes",
        sa.Column("document_key", sa.Text, primary_key=True),
        *_required(fingerprint=sa.Text, reached=sa.Integer, queued=sa.Boolean),
        sa.Column("reason", sa.Text),
    )
    # The routings are read again from their start, to fill that table.
    op.execute("DELETE FROM positions WHERE source LIKE '%routings'")
    op.create_table(
        "hand_sent",
        sa.Column("document_key", sa.Text, primary_key=True),
        sa.Column("mp_id", sa.Text, primary_key=True, index=True),
        *_required(fingerprint=sa.Text, at=sa.Double),
        sa.Column("note", sa.Text),
    )
    op.create_table(
        "refusals",
        sa.Column("id", _KEY, primary_key=True),
        sa.Column("at", sa.Double, nullable=False, index=True),
        *_required(source=sa.Text, place=sa.Text, reason=sa.Text),
    )
    op.create_table(
        "drafts",
        sa.Column("id", _KEY, primary_key=True),
        *_required(created=sa.Double, title=sa.Text, record=sa.LargeBinary),
        sa.Column("file_name", sa.Text),
        sa.Column("content", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_table("reports", sa.Column("month", sa.Text, primary_key=True), *_required(totals=sa.Text))


def _withdrawals() -> None:
    op.create_table(
        "withdrawals", sa.Column("document_key", sa.Text, primary_key=True), *_required(record=sa.LargeBinary)
    )
    op.add_column("items", sa.Column("withdrawn", sa.Double))
    some = sa.text("withdrawn IS NOT NULL")
    op.create_index("items_withdrawn", "items", ["mp_id", "withdrawn"], sqlite_where=some, postgresql_where=some)
    op.add_column("outbox", sa.Column("item_ids", sa.Text))
