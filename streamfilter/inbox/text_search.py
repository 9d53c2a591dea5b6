"""Search of the archive's whole texts: FTS5 on SQLite, `tsvector` with GIN on PostgreSQL.

Words are split and folded here, so both agree. A reference, such as `HC 1204`, `hc1204` or `H.C.-1204`, is one term.
"""

import re
from collections.abc import Iterator, Mapping

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, TSQUERY, TSVECTOR

from streamfilter.inbox.search import MAX_QUERY_WORDS, SHORTEST_PREFIX, fold_chunk, terms
from streamfilter.inbox.tables import archive

MAX_INDEXED_BYTES = 700_000
"""Of a document's distinct words, some 80,000 of them. A `tsvector` holds a megabyte."""
_REFERENCE_LETTERS = 2
"""Up to this many letters before a number make a reference. More may be a word, as in `tax 2024`."""
_RUNS = re.compile(r"[0-9]+|[^0-9 ]+")
_NUMBER = re.compile(r"[0-9]+")
_SAMPLE, _COMMON = 300, 9
"""A query is common if so many of the latest documents match it."""
_sqlite_index = sa.table("archive_search", sa.column("rowid"), sa.column("words"))
_postgresql_index = sa.table("archive_search", sa.column("version"), sa.column("words", TSVECTOR))


def indexed_words(text: str) -> str:
    """What the index holds of a text: its distinct words, their runs of letters and of digits, and its references."""
    folded = " ".join(filter(None, map(fold_chunk, text.split())))
    found = dict.fromkeys(folded.split())
    for mixed in [word for word in found if not word.isalpha()]:
        found.update(dict.fromkeys(_RUNS.findall(mixed)))
    for number in _NUMBER.finditer(folded):
        before = _RUNS.findall(folded, max(number.start() - 8, 0), number.start())
        found.update(dict.fromkeys(letters + number[0] for letters in _series(before)))
    words = " ".join(found).encode()
    return (words if len(words) <= MAX_INDEXED_BYTES else words[:MAX_INDEXED_BYTES].rpartition(b" ")[0]).decode()


def query_terms(query: str) -> list[tuple[str, bool]]:
    """Each term of a query, and whether it may be the start of a longer word. Numbers and references match whole."""
    runs: list[str] = []
    for run in _RUNS.findall(" ".join(map(fold_chunk, query.split()))):
        letters = max(_series(runs), key=len, default="") if _NUMBER.fullmatch(run) else ""
        if letters:
            del runs[-1 if runs[-1] == letters else -2 :]
        runs.append(letters + run)
    distinct = list(dict.fromkeys(runs))[:MAX_QUERY_WORDS]
    return [(term, len(term) >= SHORTEST_PREFIX and not _NUMBER.search(term)) for term in distinct]


def marked_words(query: str) -> set[str]:
    """The words of a text that show why it matches: those of the query, and each reference both joined and apart."""
    references = [term for term, _ in query_terms(query) if len(_RUNS.findall(term)) > 1]
    return {*terms(query), *references, *_RUNS.findall(" ".join(references))}


def _series(before: list[str]) -> Iterator[str]:
    """The letters that may name the series of the number that follows these runs, as `hc` or `h`, `c` do."""
    if before and len(before[-1]) <= _REFERENCE_LETTERS and before[-1].isalpha():
        yield before[-1]
        if len(both := "".join(before[-2:])) == _REFERENCE_LETTERS > len(before[-1]) and both.isalpha():
            yield both


def index(connection: sa.Connection, words: Mapping[int, str]) -> None:
    """Make these versions searchable. A version leaves the index with its row in `archive`."""
    if connection.dialect.name == "sqlite":
        connection.execute(_sqlite_index.insert(), [{"rowid": key, "words": text} for key, text in words.items()])
    else:
        insert = "INSERT INTO archive_search (version, words) VALUES (%s, %s::tsvector)"
        connection.exec_driver_sql(insert, list(words.items()))


def matches(connection: sa.Connection, query: str) -> sa.ColumnElement[bool]:
    """The rows of `archive` whose document has every term of the query."""
    if not (wanted := query_terms(query)):
        return sa.false()
    if connection.dialect.name == "sqlite":
        phrases = " AND ".join(f'"{term}"{"*" * prefix}' for term, prefix in wanted)
        found = sa.select(_sqlite_index.c.rowid).where(sa.literal_column("archive_search").match(phrases))
        return archive.c.version.in_(found)
    # The planner cannot tell a rare prefix from a common one, and each is a hundred times slower by the other's plan.
    # So a sample decides: a common query is tested row by row until the page is full, and a rare one asks the index.
    texts = _postgresql_index
    lexemes = sa.cast(" & ".join(f"'{term}'{':*' * prefix}" for term, prefix in wanted), TSQUERY)
    latest = sa.select(texts.c.words).order_by(texts.c.version.desc()).limit(_SAMPLE).subquery()
    sampled = sa.select(sa.func.count()).where(latest.c.words.bool_op("@@")(lexemes))
    if connection.execute(sampled).scalar_one() >= _COMMON:
        tested = sa.select(texts.c.words.bool_op("@@")(lexemes)).where(texts.c.version == archive.c.version)
        return tested.scalar_subquery().is_(True)
    connection.exec_driver_sql("SET LOCAL enable_seqscan = off")
    listed = connection.scalar(
        sa.select(sa.func.array_agg(texts.c.version)).where(texts.c.words.bool_op("@@")(lexemes))
    )
    return archive.c.version == sa.any_(sa.literal(listed or [], ARRAY(sa.BigInteger)))
