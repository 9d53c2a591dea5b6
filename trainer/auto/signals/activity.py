"""Counts who spoke how often, under which tags and after whom."""

import numpy as np
from scipy.sparse import csr_array, hstack

from streamfilter.arrays import Floats, Ints, Sparse
from streamfilter.model.auto.signals.activity import SPEAKING_HALF_LIVES, TAG_HALF_LIVES, ActivityFeatures, tag_set_keys
from trainer.auto.examples import Examples

_COMMONEST = 400
"""Tags, and as many sets of tags."""
_PRIOR_DEBATES = 3
"""A group's rate is shrunk toward the member's overall one, as if it had so many more debates."""
_LOWEST_RATE = 3e-4
"""It keeps the logarithm finite for a member who never spoke."""


class ActivityFitter:
    """Fits `ActivityFeatures`. The numbers beside each table are half-lives in days."""

    def __init__(self, examples: Examples) -> None:
        debates, self._examples = examples.debates, examples
        self._spoke = csr_array(examples.spoke, dtype=np.float32)
        self._governed = csr_array(examples.governed, dtype=np.float32)
        self._opened = _one_each(examples.openings.authors, examples.spoke.shape[1])
        self._answered = self._spoke - self._opened
        keys, sets, uses = np.unique(tag_set_keys(debates.tag_ids, debates.tags), False, True, True)
        common = np.argsort(-uses, kind="stable")[:_COMMONEST]
        common = common[keys[common] != 0]
        self._set_keys, self._sets = keys[common], _one_each(sets, len(keys))[:, common]
        indptr, width = np.append(debates.tags[:, 0], len(debates.tag_ids)), int(debates.tag_ids.max(initial=-1)) + 1
        tags = csr_array((np.ones(indptr[-1], np.float32), debates.tag_ids, indptr), shape=(len(sets), width))
        self._groups = hstack([tags[:, :_COMMONEST], self._sets, csr_array((len(sets), 1))], format="csr")

    def fit(self, known: int) -> ActivityFeatures:
        spoke, opened, answered = self._spoke[:known], self._opened[:known], self._answered[:known]

        def recent(half_life: float) -> Floats:
            return self._examples.recency(known, half_life)

        def share(matrix: Sparse, half_life: float) -> Floats:
            return np.asarray(recent(half_life) @ matrix / recent(half_life).sum())

        def rates(groups: Sparse, who: Sparse, half_life: float) -> Floats:
            weighted = groups[:known].T * recent(half_life)
            spoken = (weighted @ who).toarray() + _PRIOR_DEBATES * share(who, half_life)
            return _log(spoken / (weighted.sum(axis=1)[:, None] + _PRIOR_DEBATES))

        crowd = spoke * np.log(spoke.sum(axis=1))[:, None]
        activity = [
            share(self._governed[:known], 45) / (share(spoke, 45) + 1e-12),
            *(_log(share(spoke, half_life)) for half_life in SPEAKING_HALF_LIVES),
            _log(share(opened, 180)),
            _log(share(answered, 180)),
            share(crowd, 180) / (share(spoke, 180) + 1e-6),
        ]
        tag_rates = [[rates(self._groups, who, half_life) for half_life in TAG_HALF_LIVES] for who in (spoke, answered)]
        after_author = [
            rates(opened, answered, 300) - _log(share(answered, 300)),
            _lift(((spoke.T * recent(400)) @ spoke).toarray()),
            _likeness(((self._sets[:known].T * recent(400)) @ spoke).toarray()),
        ]
        return ActivityFeatures(
            np.array(activity, np.float32),
            np.ascontiguousarray(np.moveaxis(np.array(tag_rates, np.float32), 2, 0)),
            self._set_keys,
            np.stack(after_author, axis=1, dtype=np.float32),
        )


def _one_each(columns: Ints, width: int) -> Sparse:
    return csr_array((np.ones(len(columns), np.float32), columns, np.arange(len(columns) + 1)), (len(columns), width))


def _log(rate: Floats) -> Floats:
    return np.asarray(np.log(rate + _LOWEST_RATE))


def _lift(together: Floats) -> Floats:
    """How much more often two members share a debate than chance would have it. Rivals in one party seldom do."""
    alone = np.diag(together)
    expected = np.outer(alone, alone) * (together.sum() - alone.sum()) / alone.sum() ** 2
    return np.asarray(np.log((together + 1) / (expected + 1)) * (1 - np.eye(len(alone))))


def _likeness(by_tags: Floats) -> Floats:
    """How far two members speak under the same tags, as they do when they sit on one committee."""
    roots = np.sqrt(by_tags / (by_tags.sum(axis=0) + 1e-6))
    return np.asarray(roots.T @ roots)
