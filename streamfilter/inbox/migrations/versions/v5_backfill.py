"""Which outcomes are a backfill's, and an index by which the monthly report tells its items from alerts."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.add_column("outcomes", sa.Column("backfill", sa.Boolean, nullable=False, server_default=sa.false()))
    op.drop_index("items_rank", "items")
    op.create_index("items_rank", "items", ["mp_id", "day", "score", "id", "unread", "alert"])
