"""Finds the set phrases that open the parliament's titles and speeches."""

import numpy as np

from streamfilter.arrays import Ints
from streamfilter.model.auto.signals.activity import tag_set_keys
from streamfilter.model.auto.spans import lengths
from streamfilter.model.outside.formulas import (
    GREETING_WORDS,
    OPENING_WORDS,
    ChamberFormulas,
    opening_pairs,
    opens_with,
)
from trainer.auto.examples import Examples
from trainer.auto.outside.statistics import Pairs

_SHARE, _FEWEST_USES, _LIFT = 0.01, 10, 5
"""A formula opens this share of the titles or speeches, and is so many times likelier there than elsewhere."""
_USUAL_SHARE = 0.7
"""Formulas are usual if they open this share."""


def fit_formulas(examples: Examples, pairs: Pairs) -> ChamberFormulas:
    """`pairs` are those of the whole corpus."""
    debates = examples.debates
    of_titles, usual_in_titles = _formulas(debates.terms, debates.titles, pairs, OPENING_WORDS, OPENING_WORDS)
    of_speeches, usual_in_speeches = _formulas(debates.terms, examples.openings.texts, pairs, 2, GREETING_WORDS)
    tag_sets = np.setdiff1d(tag_set_keys(debates.tag_ids, debates.tags), [0])
    return ChamberFormulas(of_titles, of_speeches, tag_sets, usual_in_titles, usual_in_speeches)


def _formulas(terms: Ints, spans: Ints, pairs: Pairs, learnt: int, read: int) -> tuple[Ints, bool]:
    """The formulas among the first `learnt` words of the spans, and whether one is usual in the first `read`."""
    spans = spans[lengths(spans) > 0]
    openings, _ = opening_pairs(terms, spans, learnt)
    keys, uses = np.unique(openings[openings >= 0], return_counts=True)
    at = np.searchsorted(pairs.keys, keys)
    anywhere = np.where(np.append(pairs.keys, -1)[at] == keys, np.append(pairs.counts, 0)[at], 0)
    telling = uses * pairs.words.sum() >= _LIFT * anywhere * len(openings)
    found = keys[telling & (uses >= max(_SHARE * len(spans), _FEWEST_USES))]
    return found, bool(opens_with(found, terms, spans, read).sum() > _USUAL_SHARE * len(spans))
