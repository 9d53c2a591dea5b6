"""The inbox database as the code sees it. `migrations/` builds it. Times are seconds since the epoch."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Date, Double, Index, Integer, LargeBinary, Table, Text
from sqlalchemy.dialects.postgresql import TSVECTOR

metadata = sa.MetaData()
_MARKED = sa.text("relevant IS NOT NULL")
_WITHDRAWN = sa.text("withdrawn IS NOT NULL")
_Key = BigInteger().with_variant(Integer, "sqlite")


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _parent(name: str, target: str, **options: Any) -> Column[Any]:
    return Column(name, sa.ForeignKey(target, ondelete="CASCADE"), nullable=False, **options)


# One row: the number of the latest change to any item. Writers take turns, so changes commit in this order.
# Numbers start from the time in microseconds.
counter = Table("counter", metadata, _required("change", BigInteger))

positions = Table(
    "positions",
    metadata,
    Column("source", Text, primary_key=True),
    Column("partition", Integer, primary_key=True),
    _required("next_offset", BigInteger),
    _required("published", Double),  # of the message before `next_offset`, to tell when a topic was made anew
)

# One row for each member and document, holding the last published version.
items = Table(
    "items",
    metadata,
    Column("id", _Key, primary_key=True, autoincrement=False),
    _required("document_key", Text),
    _required("mp_id", Text),
    _required("change", BigInteger),
    _required("alert", BigInteger),  # the latest change that brought a version never seen before. 0 in a backfill
    _required("day", Date),
    _required("score", Double),
    _required("unread", Boolean),
    Column("relevant", Boolean),
    _required("backfill", Boolean),  # declared so, or dated more than `backfill_days` before it came
    _required("arrived", Double),  # when the version on show was published
    _required("last_offset", BigInteger),
    _required("last_published", Double),
    _required("versions", Text),  # the notification ids seen, a line a version, the one on show last
    _required(
        "details", Text
    ),  # the date and hashes of the link and title, which a correction changes within one version
    _required("words", Text().with_variant(TSVECTOR, "postgresql")),
    Column("starts", Text),  # on SQLite, what the full-text index holds
    _required("event", LargeBinary),
    Column("read_at", Double),  # when the office last took it from unread to read
    Column("withdrawn", Double),  # when its document was
    Index("items_withdrawn", "mp_id", "withdrawn", sqlite_where=_WITHDRAWN, postgresql_where=_WITHDRAWN),
    Index("items_document", "document_key", "mp_id", unique=True),
    Index("items_rank", "mp_id", "day", "score", "id", "unread", "alert"),
    Index("items_change", "mp_id", "change"),
    Index("items_marked", "mp_id", "relevant", "day", "score", "id", sqlite_where=_MARKED, postgresql_where=_MARKED),
)

# The latest change to each member's items, a backfill's aside.
inboxes = Table("inboxes", metadata, Column("mp_id", Text, primary_key=True), _required("change", BigInteger))

# Documents that somebody was sent. It names no member.
documents = Table(
    "documents",
    metadata,
    Column("document_key", Text, primary_key=True),
    _required("fingerprint", Text),  # of the last published version, whoever was sent it
    _required("published", Double),
    _required("body", LargeBinary),  # the bounded text of the last version sent, which goes with feedback
)

offices = Table(
    "offices",
    metadata,
    Column("mp_id", Text, primary_key=True),
    Column("time_zone", Text),
    Column("paused_until", Double),
    Column("held_through", BigInteger),  # the latest change when a pause was ended by hand
    Column("replaced", Text),  # the version of the preferences that the latest save replaced
    Column("replaced_at", Double),
    Column("welcomed", Boolean),  # whether the office has put the first visit's card away
)

erased = Table("erased", metadata, Column("mp_id", Text, primary_key=True))

subscriptions = Table(
    "subscriptions",
    metadata,
    Column("id", _Key, primary_key=True),
    _parent("mp_id", "offices.mp_id", index=True),
    _required("channel", Text),
    _required("target", Text),
    _required("name", Text),  # the member's, for email, unless the roster gives one
    Column("secret", Text, nullable=False, unique=True),  # signs webhooks, or unsubscribes an address
    _required("schedule", Text),
    _required("hour", Integer),
    _required("weekday", Integer),
    _required("cursor", BigInteger),  # changes up to this one are in `waiting` or `outbox`, or were sent
    Column("next_digest", Double),
    _required("spent_until", Double),  # the rate limit: when the whole allowance is back
    _required("not_before", Double),  # a sender's lease, or the end of a backoff
    _required("failures", Integer),
    Column("last_error", Text),
    Column("last_sent", Double),
    Column("stopped", Text),
    Column("origin", Text),  # identifies the form that added it, so that sending that twice adds one
    Column("owner", sa.ForeignKey("tokens.id", ondelete="CASCADE"), index=True),  # the staff whose address it is
    sqlite_autoincrement=True,
)

# What an address has not been told yet.
waiting = Table(
    "waiting",
    metadata,
    _parent("subscription_id", "subscriptions.id", primary_key=True),
    Column("item_id", BigInteger, primary_key=True),
)

# Messages are recorded here whole before they are sent, and deleted after.
outbox = Table(
    "outbox",
    metadata,
    Column("id", _Key, primary_key=True),
    _parent("subscription_id", "subscriptions.id", index=True),
    _required("message_id", Text),
    _required("created", Double),
    _required("attempts", Integer),
    _required("not_before", Double),
    _required("body", LargeBinary),
    Column("refusal", Text),  # why it was refused for good. It is not tried again unless somebody asks
    Column("notifications", Integer),  # how many it tells of
    Column("alert", BigInteger),  # the latest change among those
    Column("item_ids", Text),  # of the items that it tells of, parted by spaces
    sqlite_autoincrement=True,
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    _required("role", Text),
    Column("mp_id", Text, index=True),
    _required("label", Text),
    _required("created", Double),
    Column("expires", Double),
    Column(
        "owner", sa.ForeignKey("tokens.id", ondelete="CASCADE"), index=True
    ),  # who made a feed, which ends with them
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    _parent("token_id", "tokens.id", index=True),
    _required("expires", Double),
)

people = Table(
    "people",
    metadata,
    Column("email", Text, primary_key=True),  # in lower case
    Column("language", Text),  # of their pages and mail, if they chose one
)

# One row for each person and office. Its token, whose secret nobody has, holds their sessions, feed and addresses.
staff = Table(
    "staff",
    metadata,
    _parent("email", "people.email", primary_key=True),
    Column("mp_id", Text, primary_key=True, index=True),
    # Null once they are removed. The row stays, or the roster would let them back in.
    Column("token_id", sa.ForeignKey("tokens.id", ondelete="SET NULL"), index=True),
    _required("from_roster", Boolean),
    _required("unlisted", Boolean),  # the roster let them in and has dropped their address, so their mail is held
    Column("signed_in", Double),
)

# Links that work once, and the queue of those that are still to be mailed.
links = Table(
    "links",
    metadata,
    Column("id", _Key, primary_key=True),
    _required("purpose", Text),
    Column("digest", Text, index=True),  # null until it is sent: no secret is ever stored
    Column("address", Text),
    Column("token_id", sa.ForeignKey("tokens.id", ondelete="CASCADE"), index=True),
    Column("subscription_id", sa.ForeignKey("subscriptions.id", ondelete="CASCADE"), index=True),
    _required("name", Text),  # the member's, for the mail
    _required("back", Text),  # the page to open
    _required("expires", Double),
    Column("send_after", Double, index=True),  # null once it is sent or given up
    _required("attempts", Integer),
    Column("error", Text),
    sqlite_autoincrement=True,
)

# The rate limits that all processes share. A key is a hash, and names nobody.
rates = Table("rates", metadata, Column("key", Text, primary_key=True), _required("spent_until", Double))

# One row: where `serve` last listened, for links when `public_url` is not set.
site = Table("site", metadata, _required("url", Text))

audit = Table(
    "audit",
    metadata,
    Column("id", _Key, primary_key=True),
    _required("at", Double),
    _required("role", Text),
    _required("actor", Text),
    _required("action", Text),
    _required("subject", Text),
    Column("mp_id", Text),
    _required("details", Text),  # a JSON object
    Index("audit_member", "mp_id", "action", "at"),
    Index("audit_role", "role", "id"),
    sqlite_autoincrement=True,
)

# Every version of every document. Ids rise with publication, and a backfill's are negative, to be listed last.
versions = Table(
    "versions",
    metadata,
    Column("id", _Key, primary_key=True, autoincrement=False),
    _required("document_key", Text),
    _required("fingerprints", Text),  # the one in notifications, then any others that the version has had
    _required("published", Double),
    _required("named", Boolean),  # it has `only_for`
    _required("legacy", Boolean),  # it was published before there was an archive
    Column("original", Text, index=True),  # the file's SHA-256
    _required("record", LargeBinary),  # the document as JSON, without its text and without member ids
    _required("text", LargeBinary),
    Index("versions_document", "document_key", "id"),
)

# A version's authors, and those in its `only_for`.
version_members = Table(
    "version_members",
    metadata,
    _parent("version", "versions.id", primary_key=True),
    Column("relation", Text, primary_key=True),
    Column("mp_id", Text, primary_key=True, index=True),
)

# One narrow row for each document, with what lists need of its latest version.
archive = Table(
    "archive",
    metadata,
    _parent("version", "versions.id", primary_key=True, autoincrement=False),
    _required("document_key", Text),
    _required("day", Date),  # its date or, without one, the day of its publication
    _required("source", Text),
    _required("published", Double),
    _required("named", Boolean),
    _required("legacy", Boolean),
    _required("last_offset", BigInteger),
    _required("last_published", Double),
    Index("archive_document", "document_key", unique=True),
    Index("archive_day", "day"),
    Index("archive_source", "source", "version"),
    Index("archive_published", "published"),
)

# The tags of the latest versions, in lower case.
archive_tags = Table(
    "archive_tags",
    metadata,
    Column("tag", Text, primary_key=True),
    _parent("version", "archive.version", primary_key=True, index=True),
)

# One row: when this database got its archive.
archive_start = Table("archive_start", metadata, _required("at", Double))

# What the filter last did with each document.
outcomes = Table(
    "outcomes",
    metadata,
    Column("document_key", Text, primary_key=True),
    _required("fingerprint", Text),
    _required("reached", Integer),
    Column("reason", Text),
    _required("queued", Boolean),  # it reached nobody, and the desk has neither sent nor dismissed this version
    Column("backfill", Boolean, nullable=False, server_default=sa.false()),
)

# Whom the desk sent each document to.
hand_sent = Table(
    "hand_sent",
    metadata,
    Column("document_key", Text, primary_key=True),
    Column("mp_id", Text, primary_key=True, index=True),
    _required("fingerprint", Text),
    _required("at", Double),
    Column("note", Text),
)

withdrawals = Table(
    "withdrawals",
    metadata,
    Column("document_key", Text, primary_key=True),
    _required("record", LargeBinary),
)

# Refused files and dead letters.
refusals = Table(
    "refusals",
    metadata,
    Column("id", _Key, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    _required("source", Text),
    _required("place", Text),
    _required("reason", Text),
)

# What the desk has uploaded, and not yet published.
drafts = Table(
    "drafts",
    metadata,
    Column("id", _Key, primary_key=True),
    _required("created", Double),
    _required("title", Text),
    _required("record", LargeBinary),
    Column("file_name", Text),
    Column("content", LargeBinary),
    sqlite_autoincrement=True,
)

# Each month's totals, as JSON. They name nobody.
reports = Table("reports", metadata, Column("month", Text, primary_key=True), _required("totals", Text))
