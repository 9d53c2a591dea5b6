"""The signal from a document's shape: which fields it has, and how long it is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints
from streamfilter.model.auto.spans import DocumentSpans, lengths
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.kinds import stored

_TRANSCRIPT_WORDS = 4000
"""A second measure of length starts to grow only here."""


@stored("document-shape")
@dataclass(frozen=True)
class DocumentShape:
    """The same for every member. It tells the combiner how far to trust the other signals."""

    names = ("has title", "has text", "has tags", "has author", "length", "great length")

    def features(self, documents: DocumentSpans, words: Rows) -> Floats:
        size = lengths(documents.texts)
        fields = [lengths(documents.titles) > 0, size > 0, lengths(documents.tags) > 0, documents.authors >= 0]
        return np.array([*fields, np.log1p(size), np.log1p(size / _TRANSCRIPT_WORDS)], np.float32).T[:, :, None]

    def keep(self, members: Ints) -> Self:
        return self
