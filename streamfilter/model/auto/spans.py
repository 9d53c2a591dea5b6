"""Documents as spans of shared arrays, so that training can view one debate in several ways without copying it."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from streamfilter.arrays import Floats, Ints
from streamfilter.model.auto.vectors import Rows, word_rows
from streamfilter.text import Batch

NOBODY = -1


class DocumentSpans(NamedTuple):
    """What signals read: each document's title, text and tags, as a start and an end in `terms` or `tag_ids`."""

    terms: Ints
    tag_ids: Ints
    titles: Ints
    texts: Ints
    tags: Ints
    authors: Ints
    """The column of each document's first known author, or NOBODY."""

    @classmethod
    def of(cls, batch: Batch, columns: Mapping[str, int]) -> Self:
        """From a batch and the members' columns."""
        segments, tags = spans(batch.tokens.indptr), batch.tags
        authors = np.full(len(batch.documents), NOBODY, np.int64)
        for row, named in batch.authors if columns else ():
            authors[row] = next((columns[author] for author in named if author in columns), NOBODY)
        titles, texts = segments[0::2].copy(), segments[1::2].copy()
        headline = batch.only_title & (lengths(titles) == 0)
        titles[headline], texts[headline] = texts[headline], 0
        tag_ids = tags.indices.astype(np.int32)
        return cls(batch.tokens.terms, tag_ids, titles, texts, spans(tags.indptr), authors)

    def words(self, idf: Floats, title_weight: float = 1.0) -> Rows:
        """Each document's tf-idf row."""
        return word_rows(self.terms, self.titles, self.texts, idf, title_weight)

    def take(self, rows: Ints | slice) -> Self:
        """Some of the documents."""
        return self._replace(
            **{name: np.ascontiguousarray(getattr(self, name)[rows]) for name in ("titles", "texts", "tags", "authors")}
        )


def spans(indptr: Ints) -> Ints:
    """Consecutive spans from their boundaries."""
    return np.stack([indptr[:-1], indptr[1:]], axis=1).astype(np.int64)


def gather(terms: Ints, of: Ints) -> tuple[Ints, Ints]:
    """The terms of spans, one span after another, and their boundaries."""
    bounds = np.append(0, np.cumsum(lengths(of)))
    return terms[np.arange(bounds[-1]) + np.repeat(of[:, 0] - bounds[:-1], lengths(of))], bounds


def lengths(of: Ints) -> Ints:
    """The lengths of spans."""
    return np.asarray(of[:, 1] - of[:, 0])
