"""The inbox, subscriptions, the outbox and tokens."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

revision = "1"
down_revision = None

_KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_ADD = "INSERT INTO items_search (rowid, starts) VALUES (new.id, new.starts);"
_REMOVE = "INSERT INTO items_search (items_search, rowid, starts) VALUES ('delete', old.id, old.starts);"


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]


def _child_of(column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [target], ondelete="CASCADE")


def upgrade() -> None:
    _inbox()
    _channels()
    _access()


def _inbox() -> None:
    marked = sa.text("relevant IS NOT NULL")
    op.bulk_insert(op.create_table("counter", *_required(change=sa.BigInteger)), [{"change": 0}])
    op.create_table(
        "positions",
        *_required(source=sa.Text, partition=sa.Integer, next_offset=sa.BigInteger, published=sa.Double),
        sa.PrimaryKeyConstraint("source", "partition"),
    )
    op.create_table(
        "items",
        sa.Column("id", _KEY, primary_key=True, autoincrement=False),
        *_required(document_key=sa.Text, mp_id=sa.Text, change=sa.BigInteger, alert=sa.BigInteger),
        *_required(day=sa.Date, score=sa.Double, unread=sa.Boolean),
        *_optional(relevant=sa.Boolean),
        *_required(backfill=sa.Boolean, arrived=sa.Double, last_offset=sa.BigInteger, last_published=sa.Double),
        *_required(versions=sa.Text, details=sa.Text),
        *_required(words=sa.Text().with_variant(TSVECTOR, "postgresql"), event=sa.LargeBinary),
        *_optional(starts=sa.Text),
        sa.Index("items_document", "document_key", "mp_id", unique=True),
        sa.Index("items_rank", "mp_id", "day", "score", "id", "unread"),
        sa.Index("items_change", "mp_id", "change"),
        sa.Index(
            "items_marked", "mp_id", "relevant", "day", "score", "id", sqlite_where=marked, postgresql_where=marked
        ),
    )
    op.create_table("inboxes", sa.Column("mp_id", sa.Text, primary_key=True), *_required(change=sa.BigInteger))
    op.create_table(
        "documents",
        sa.Column("document_key", sa.Text, primary_key=True),
        *_required(fingerprint=sa.Text, published=sa.Double, body=sa.LargeBinary),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE items_search USING fts5"
            "(starts, content=items, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)"
        )
        # There is no trigger for inserts: FTS5 would write a segment for each row, so `search.index` adds a batch.
        op.execute(f"CREATE TRIGGER items_deleted AFTER DELETE ON items BEGIN {_REMOVE} END")
        op.execute(f"CREATE TRIGGER items_amended AFTER UPDATE OF starts ON items BEGIN {_REMOVE} {_ADD} END")


def _channels() -> None:
    op.create_table(
        "offices", sa.Column("mp_id", sa.Text, primary_key=True), *_optional(time_zone=sa.Text, paused_until=sa.Double)
    )
    op.create_table(
        "subscriptions",
        sa.Column("id", _KEY, primary_key=True),
        *_required(mp_id=sa.Text, channel=sa.Text, target=sa.Text, name=sa.Text, secret=sa.Text),
        *_required(schedule=sa.Text, hour=sa.Integer, weekday=sa.Integer, cursor=sa.BigInteger),
        *_required(spent_until=sa.Double, not_before=sa.Double, failures=sa.Integer),
        *_optional(next_digest=sa.Double, last_error=sa.Text, last_sent=sa.Double, stopped=sa.Text),
        _child_of("mp_id", "offices.mp_id"),
        sa.UniqueConstraint("secret"),
        sa.Index("ix_subscriptions_mp_id", "mp_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "waiting",
        *_required(subscription_id=_KEY, item_id=sa.BigInteger),
        sa.PrimaryKeyConstraint("subscription_id", "item_id"),
        _child_of("subscription_id", "subscriptions.id"),
    )
    op.create_table(
        "outbox",
        sa.Column("id", _KEY, primary_key=True),
        *_required(subscription_id=_KEY, message_id=sa.Text, created=sa.Double),
        *_required(attempts=sa.Integer, not_before=sa.Double, body=sa.LargeBinary),
        _child_of("subscription_id", "subscriptions.id"),
        sa.Index("ix_outbox_subscription_id", "subscription_id"),
        sqlite_autoincrement=True,
    )


def _access() -> None:
    op.create_table("erased", sa.Column("mp_id", sa.Text, primary_key=True))
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(digest=sa.Text, role=sa.Text, label=sa.Text, created=sa.Double),
        *_optional(mp_id=sa.Text, expires=sa.Double),
        sa.UniqueConstraint("digest"),
        sa.Index("ix_tokens_mp_id", "mp_id"),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        *_required(token_id=sa.Text, expires=sa.Double),
        _child_of("token_id", "tokens.id"),
        sa.Index("ix_sessions_token_id", "token_id"),
    )
