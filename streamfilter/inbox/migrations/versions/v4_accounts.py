"""When an item was read."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("items", sa.Column("read_at", sa.Double))
