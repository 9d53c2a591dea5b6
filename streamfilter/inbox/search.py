"""Full-text search: FTS5 on SQLite, `tsvector` on PostgreSQL. Words are split and folded here, so both agree."""

import hashlib
from functools import lru_cache

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY

from streamfilter.inbox.tables import items

MAX_QUERY_WORDS = 12
SHORTEST_PREFIX = 3
"""A shorter word, such as EU, must match whole."""

_INDEXED_LETTERS = 4
"""FTS5 holds only the starts of words. It can skip through one token's postings, but reads all those of a prefix."""
_LONGEST_REMEMBERED = 32
"""A longer run seldom recurs, and in scripts without spaces it is a whole passage."""
_index = sa.table("items_search", sa.column("rowid"), sa.column("starts"))


def terms(text: str) -> list[str]:
    """The distinct words of a text, without case or accents."""
    return list(dict.fromkeys(" ".join(map(fold_chunk, text.split())).split()))


def columns(mp_id: str, text: str, *, sqlite: bool) -> dict[str, str]:
    """What `items.words` and `items.starts` hold. The first is valid as a `tsvector` too."""
    found = terms(text)
    if not sqlite:
        return {"words": " ".join(found)}
    starts = " ".join([_member_word(mp_id), *[word[:_INDEXED_LETTERS] for word in found]])
    return {"words": f" {' '.join(found)} ", "starts": starts}


def matches(connection: sa.Connection, ids: tuple[str, ...], query: str) -> sa.ColumnElement[bool]:
    """The member's items that have every word of the query, each as the start of a word."""
    wanted = [(word, len(word) >= SHORTEST_PREFIX) for word in terms(query)[:MAX_QUERY_WORDS]]
    if not wanted:
        return sa.false()
    if connection.dialect.name != "sqlite":
        # No GIN index: testing one member's rows beats gathering a common word's postings, and storing stays quick.
        lexemes = " & ".join(f"'{word}'{':*' * prefix}" for word, prefix in wanted)
        return items.c.words.bool_op("@@")(sa.cast(lexemes, TSQUERY))
    # The index narrows the rows and `words` decides. Only a query with no exact token needs FTS5's own prefix search.
    exact = [f'"{word[:_INDEXED_LETTERS]}"' for word, prefix in wanted if not prefix or len(word) >= _INDEXED_LETTERS]
    owner = " OR ".join(f'"{_member_word(mp_id)}"' for mp_id in ids)
    phrases = " AND ".join([f"({owner})", *(exact or [f'"{wanted[0][0]}"*'])])
    narrowed = sa.select(_index.c.rowid).where(sa.literal_column("items_search").match(phrases))
    whole = [sa.func.instr(items.c.words, f" {word}" if prefix else f" {word} ") > 0 for word, prefix in wanted]
    return sa.and_(items.c.id.in_(narrowed), *whole)


def index(connection: sa.Connection, after: int) -> None:
    """Make the items whose id is above this one searchable. Triggers follow later changes."""
    if connection.dialect.name == "sqlite":
        new = sa.select(items.c.id, items.c.starts).where(items.c.id > after)
        connection.execute(_index.insert().from_select(["rowid", "starts"], new))


def purge(connection: sa.Connection) -> None:
    """Rewrite the index without the words of deleted items, which FTS5 otherwise only marks."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("INSERT INTO items_search (items_search) VALUES ('optimize')")


def fold_chunk(chunk: str) -> str:
    """The folded words in a run of text that has no white space, joined by spaces."""
    return _folded(chunk) if len(chunk) <= _LONGEST_REMEMBERED else _folded.__wrapped__(chunk)


@lru_cache(maxsize=200_000)
def _folded(chunk: str) -> str:
    from streamfilter.text.analysis import fold, words  # loads numba, which `token` should not wait for

    return " ".join(words(fold(" ".join(words(chunk)))))


@lru_cache(maxsize=10_000)
def _member_word(mp_id: str) -> str:
    """Narrows a search to one inbox inside the index. It opens with a sign that no word has, so no query matches it."""
    return "§" + hashlib.blake2b(mp_id.encode(), digest_size=6).hexdigest()
