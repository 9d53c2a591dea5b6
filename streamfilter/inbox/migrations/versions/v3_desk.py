"""The audit log."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("id", _KEY, primary_key=True),
        *_required(at=sa.Double, role=sa.Text, actor=sa.Text, action=sa.Text, subject=sa.Text, details=sa.Text),
        sa.Column("mp_id", sa.Text),
        sa.Index("audit_member", "mp_id", "action", "at"),
        sa.Index("audit_role", "role", "id"),
        sqlite_autoincrement=True,
    )
