"""People and their links, when an item was read, what a message holds, and what makes saves safe to repeat."""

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
    op.add_column("offices", sa.Column("welcomed", sa.Boolean))
    for table in ("tokens", "subscriptions"):  # Alembic would add the key in a second statement, which SQLite lacks
        op.execute(f"ALTER TABLE {table} ADD COLUMN owner TEXT REFERENCES tokens (id) ON DELETE CASCADE")
        op.create_index(f"ix_{table}_owner", table, ["owner"])
    op.create_table("people", sa.Column("email", sa.Text, primary_key=True), sa.Column("language", sa.Text))
    op.create_table(
        "staff",
        sa.Column("email", sa.Text, sa.ForeignKey("people.email", ondelete="CASCADE"), primary_key=True),
        sa.Column("mp_id", sa.Text, primary_key=True, index=True),
        sa.Column("token_id", sa.Text, sa.ForeignKey("tokens.id", ondelete="SET NULL"), index=True),
        sa.Column("from_roster", sa.Boolean, nullable=False),
        sa.Column("unlisted", sa.Boolean, nullable=False),
        sa.Column("signed_in", sa.Double),
    )
    key = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "links",
        sa.Column("id", key, primary_key=True),
        sa.Column("purpose", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, index=True),
        sa.Column("address", sa.Text),
        sa.Column("token_id", sa.Text, sa.ForeignKey("tokens.id", ondelete="CASCADE"), index=True),
        sa.Column("subscription_id", key, sa.ForeignKey("subscriptions.id", ondelete="CASCADE"), index=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("back", sa.Text, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
        sa.Column("send_after", sa.Double, index=True),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rates", sa.Column("key", sa.Text, primary_key=True), sa.Column("spent_until", sa.Double, nullable=False)
    )
    op.create_table("site", sa.Column("url", sa.Text, nullable=False))
