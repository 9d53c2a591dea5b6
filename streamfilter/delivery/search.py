"""Full-text search: FTS5 on SQLite, `tsvector` on PostgreSQL. Words are split and folded here, so both agree."""

import hashlib
from functools import lru_cache

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY

from streamfilter.delivery.tables import items

MAX_QUERY_WORDS = 12
SHORTEST_PREFIX = 3
"""A shorter word, such as EU, must match whole."""

_index = sa.table("items_search", sa.column("rowid"), sa.column("words"))


def terms(text: str) -> list[str]:
    """The distinct words of a text, without case or accents."""
    return list(dict.fromkeys(" ".join(map(fold_chunk, text.split())).split()))


def words_column(mp_id: str, text: str) -> str:
    """What `items.words` holds. It is valid both as FTS5 content and as a `tsvector`."""
    return " ".join([_member_word(mp_id), *terms(text)])


def matches(connection: sa.Connection, ids: tuple[str, ...], query: str) -> sa.ColumnElement[bool]:
    """The member's items that have every word of the query, each as the start of a word."""
    wanted = [(word, len(word) >= SHORTEST_PREFIX) for word in terms(query)[:MAX_QUERY_WORDS]]
    if not wanted:
        return sa.false()
    if connection.dialect.name == "sqlite":
        owner = " OR ".join(f'"{_member_word(mp_id)}"' for mp_id in ids)
        phrases = " AND ".join([f"({owner})", *(f'"{word}"{"*" * prefix}' for word, prefix in wanted)])
        return items.c.id.in_(sa.select(_index.c.rowid).where(sa.literal_column("items_search").match(phrases)))
    # No GIN index: a member has a small share of the rows, and testing those beats gathering a common word's postings.
    lexemes = " & ".join(f"'{word}'{':*' * prefix}" for word, prefix in wanted)
    return items.c.words.bool_op("@@")(sa.cast(lexemes, TSQUERY))


def index(connection: sa.Connection, after: int) -> None:
    """Make the items whose id is above this one searchable. Triggers follow later changes."""
    if connection.dialect.name == "sqlite":
        new = sa.select(items.c.id, items.c.words).where(items.c.id > after)
        connection.execute(_index.insert().from_select(["rowid", "words"], new))


def purge(connection: sa.Connection) -> None:
    """Rewrite the index without the words of deleted items, which FTS5 otherwise only marks."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("INSERT INTO items_search (items_search) VALUES ('optimize')")


@lru_cache(maxsize=200_000)
def fold_chunk(chunk: str) -> str:
    """The folded words in a run of text that has no white space, joined by spaces."""
    from streamfilter.text.analysis import fold, words  # loads numba, which `token` should not wait for

    return " ".join(words(fold(" ".join(words(chunk)))))


@lru_cache(maxsize=10_000)
def _member_word(mp_id: str) -> str:
    """Narrows a search to one inbox inside the index. It opens with a sign that no word has, so no query matches it."""
    return "§" + hashlib.blake2b(mp_id.encode(), digest_size=6).hexdigest()
