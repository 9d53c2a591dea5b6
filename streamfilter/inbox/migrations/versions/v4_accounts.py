"""When an item was read, what a message holds, and what makes saving settings safe to repeat."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("items", sa.Column("read_at", sa.Double))
    op.add_column("offices", sa.Column("held_through", sa.BigInteger))
    op.add_column("offices", sa.Column("replaced", sa.Text))
    op.add_column("offices", sa.Column("replaced_at", sa.Double))
    op.add_column("subscriptions", sa.Column("origin", sa.Text))
    op.add_column("outbox", sa.Column("notifications", sa.Integer))
    op.add_column("outbox", sa.Column("alert", sa.BigInteger))
