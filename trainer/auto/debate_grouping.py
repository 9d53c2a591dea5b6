"""Finds the debates in speeches that come without them: loose ones, or a whole sitting under one id.

Speeches of one debate share its rare words. Each speech joins the likest one by another member on the same day.
"""

import statistics
from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, vstack

from streamfilter.arrays import Ints, Sparse
from streamfilter.model.auto.spans import spans
from streamfilter.model.auto.vectors import word_rows
from streamfilter.text.counting import count
from streamfilter.text.vocabulary import inverse_frequency
from trainer.auto.term_cache import TermCache
from trainer.corpus import Corpus, Debate

_LONG_DEBATE = 20
"""Speeches."""
_FEWEST_LOOSE = 500
_LEAST_SIMILARITY = 0.1
_KEYWORDS, _MOST_SHARERS = 40, 200
"""Speeches are compared by their strongest words, less those that many share. That keeps the search linear."""


def regrouped(corpus: Corpus, cache: TermCache) -> Corpus:
    """The corpus with its loose speeches and whole sittings regrouped by subject."""
    long = statistics.median(len(debate.speeches) for debate in corpus.debates) > _LONG_DEBATE
    daily = len(corpus.debates) < 1.5 * len({debate.date for debate in corpus.debates})

    def is_loose(debate: Debate) -> bool:
        if debate.title:
            return long and len(debate.speeches) > _LONG_DEBATE
        return long or daily or not debate.speeches[0].debate_id

    loose = [(debate, speech) for debate in corpus.debates if is_loose(debate) for speech in debate.speeches]
    if len(loose) < _FEWEST_LOOSE:
        return corpus
    pools: dict[object, int] = {}
    pool = np.array([pools.setdefault((debate.date, speech.debate_id), len(pools)) for debate, speech in loose])
    speakers = np.unique([speech.mp_id for _, speech in loose], return_inverse=True)[1]
    vectors = _keywords(*cache.terms((speech, speech.language) for _, speech in loose), pool, len(cache.stems))
    groups = defaultdict(list)
    for group, item in zip(_link(vectors, speakers), loose, strict=True):
        groups[group].append(item)
    debates = [debate for debate in corpus.debates if not is_loose(debate)]
    for items in groups.values():
        source, first = items[0]
        debates.append(Debate(first.id, source.date, None, source.tags, tuple(speech for _, speech in items)))
    return replace(corpus, debates=Corpus.ordered(debates).debates)


def _keywords(terms: Ints, indptr: Ints, pool: Ints, stems: int) -> Sparse:
    """A word counts as a different one in each pool, so only speeches of one pool can be alike."""
    idf = inverse_frequency(np.bincount(count(terms, indptr, stems).indices, minlength=stems), len(pool))
    words = word_rows(terms, spans(indptr * 0), spans(indptr), idf, 1.0)
    kept = np.concatenate(
        [start + np.argsort(-words.data[start:end])[:_KEYWORDS] for start, end in spans(words.indptr)]
    )
    rows = np.searchsorted(words.indptr, kept, side="right") - 1
    _, columns, sharers = np.unique(pool[rows] * stems + words.indices[kept], return_inverse=True, return_counts=True)
    lengths = np.sqrt(np.bincount(rows, words.data[kept] ** 2))[rows]
    weights = words.data[kept] / lengths * (sharers[columns] <= _MOST_SHARERS)
    vectors = csr_array((weights, (rows, columns)), shape=(len(pool), len(sharers)), dtype=np.float32)
    vectors.eliminate_zeros()
    return vectors


def _link(vectors: Sparse, speakers: Ints) -> Ints:
    """Number the connected groups of nearest neighbours."""
    from scipy.sparse.csgraph import connected_components  # slow to import, and seldom needed

    across, links = vectors.T.tocsr(), []
    for start in range(0, len(speakers), 2000):
        alike = vectors[start : start + 2000] @ across
        alike.sort_indices()  # now, or `max` would reorder the data under us
        rows = np.repeat(np.arange(alike.shape[0]), np.diff(alike.indptr))
        alike.data *= (speakers[alike.indices] != speakers[start + rows]) & (alike.data > _LEAST_SIMILARITY)
        alike.data *= alike.data == alike.max(axis=1).toarray()[rows]
        alike.eliminate_zeros()
        links.append(alike.copy())
    return np.asarray(connected_components(vstack(links), directed=False)[1])
