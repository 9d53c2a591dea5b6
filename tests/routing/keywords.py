"""A model whose scores are written down, so that a test knows every number."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from streamfilter.events import Document
from streamfilter.model.model import Member, Model
from streamfilter.model.rules import MemberThresholds
from streamfilter.text import Analysis, Vocabulary

SCORES = {
    "coast": {"fishing": 0.8, "harbours": 0.25, "ferries": 0.15, "tides": 0.06},
    "town": {"housing": 0.7, "ferries": 0.5},
    "town-old": {"housing": 0.3, "libraries": 0.6},
    "moor": {"fishing": 0.6, "sheep": 0.9},
}
FILLER = "clause section schedule provision"


@dataclass(frozen=True)
class Keywords:
    """A member's score is that of their best word in the document."""

    weights: np.ndarray

    def score(self, batch):
        return ((batch.counts.toarray() > 0)[:, :, None] * self.weights).max(axis=1)

    def evidence(self, batch, documents, members):
        return csr_array((batch.counts.toarray() > 0)[documents] * self.weights.T[members])

    def profile(self, member):
        return self.weights[:, member]

    def keep(self, members):
        return Keywords(self.weights[:, members])


def keyword_model(languages=("en",)):
    """Every threshold is 0.2, and `moor` is dormant."""
    words = sorted({word for scores in SCORES.values() for word in scores})
    texts = [Document(id=word, text=f"{word} {FILLER} policy", language="en") for word in words]
    vocabulary = Vocabulary.fit(texts, Analysis(languages))
    weights = np.array([[scores.get(word, 0) for scores in SCORES.values()] for word in vocabulary.words], np.float32)
    members = tuple(Member(mp_id, debates=20, dormant=mp_id == "moor") for mp_id in SCORES)
    return Model(members, vocabulary, Keywords(weights), MemberThresholds(np.full(len(members), 0.2, np.float32)))


def bill(*passages, pages=100):
    """A long text about nothing, with the passages spread evenly through it."""
    stretch = f"{FILLER}. " * (pages * 80 // (len(passages) + 1))
    return stretch + "".join(f"{passage}. {stretch}" for passage in passages)
