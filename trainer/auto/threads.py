"""Finds the debates in speeches that come without them: loose ones, or a whole sitting under one id.

Speeches of one debate share its rare words. Each speech joins the one most like it on the same day.
"""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from streamfilter.arrays import Ints, Sparse
from streamfilter.model.auto.inputs import spans
from streamfilter.model.auto.vectors import word_rows
from streamfilter.text.counting import count
from streamfilter.text.vocabulary import inverse_frequency
from trainer.auto.reading import Text
from trainer.corpus import Corpus, Debate

_LONG_DEBATE = 20
"""Speeches."""
_FEWEST_LOOSE = 500
_LEAST_SIMILARITY = 0.12
_MOST_SHARERS = 150
"""Commoner words link nothing, which keeps the search linear in the corpus."""


def threaded(corpus: Corpus, terms: Mapping[Text, Ints], stems: int) -> Corpus:
    """The corpus with its loose speeches and whole sittings regrouped by subject."""
    sittings = statistics.median(len(debate.speeches) for debate in corpus.debates) > _LONG_DEBATE

    def is_loose(debate: Debate) -> bool:
        if len(debate.speeches) > _LONG_DEBATE:
            return sittings or not debate.title
        return not (debate.speeches[0].debate_id or debate.title)

    loose = [(debate, speech) for debate in corpus.debates if is_loose(debate) for speech in debate.speeches]
    if len(loose) < _FEWEST_LOOSE:
        return corpus
    pools: dict[object, int] = {}
    pool = np.array([pools.setdefault((debate.date, speech.debate_id), len(pools)) for debate, speech in loose])
    threads = defaultdict(list)
    for thread, item in zip(_link([terms[s.text, s.language] for _, s in loose], pool, stems), loose, strict=True):
        threads[thread].append(item)
    debates = [debate for debate in corpus.debates if not is_loose(debate)]
    for items in threads.values():
        source, first = items[0]
        debates.append(Debate(first.id, source.date, None, source.tags, tuple(speech for _, speech in items)))
    return Corpus.ordered(debates)


def _link(texts: Sequence[Ints], pool: Ints, stems: int) -> Ints:
    """Number the connected groups of nearest neighbours."""
    terms, indptr = np.concatenate(texts), np.cumsum([0, *map(len, texts)])
    idf = inverse_frequency(np.bincount(count(terms, indptr, stems).indices, minlength=stems), len(texts))
    rows = word_rows(terms, spans(indptr * 0), spans(indptr), idf, 1.0)
    # A word counts as a different one in each pool, so only speeches of one pool can be alike.
    keys = np.repeat(pool, np.diff(rows.indptr)) * stems + rows.indices
    _, columns, sharers = np.unique(keys, return_inverse=True, return_counts=True)
    vectors = csr_array((rows.data * (sharers[columns] <= _MOST_SHARERS), columns, rows.indptr))
    vectors.eliminate_zeros()
    across = vectors.T.tocsr()
    links = [_nearest(vectors[start : start + 2000] @ across, start) for start in range(0, len(texts), 2000)]
    return np.asarray(connected_components(vstack(links), directed=False)[1])


def _nearest(similarity: Sparse, first: int) -> Sparse:
    rows = np.repeat(np.arange(similarity.shape[0]), np.diff(similarity.indptr))
    similarity.data[(similarity.indices == rows + first) | (similarity.data < _LEAST_SIMILARITY)] = 0
    similarity.data *= similarity.data == similarity.max(axis=1).toarray()[rows]
    similarity.eliminate_zeros()
    return similarity
