"""The outbox says why a message was refused for good."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("outbox", sa.Column("refusal", sa.Text))
