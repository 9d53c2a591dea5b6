"""Turns "relevant" and "not relevant" marks into an adjustment for each marking member alone."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Ints, Sparse
from streamfilter.events import Document, Feedback
from streamfilter.members import Directory
from streamfilter.model.adjustment import Adjustment, openings
from streamfilter.model.classic.features import unit
from streamfilter.model.model import Model

MAX_MARKS = 200
"""Only a member's latest marks count: interests move on, and each mark costs scoring time."""
_FLOOR = 0.15
"""A mark moves only documents whose cosine with it is above this."""
_DOWN, _UP = 10.0, 40.0
"""A missed document costs more than a needless one, so one "relevant" answers four "not relevant" on its topic."""
_MOST_DOWN, _MOST_UP = 6.0, 0.7
"""In log-odds. Praise is bounded more tightly, so that it cannot flood an office."""
_NEIGHBOURS, _RELATED = 5, 0.05
"""A mark's topic is read from up to this many of the nearest marks, with at least this cosine."""


def adjust(model: Model, feedback: Iterable[Feedback], directory: Directory | None = None) -> Model:
    """The model with these marks, oldest first, in place of any that it had. The directory resolves aliases."""
    directory = directory or Directory()
    latest: defaultdict[str, dict[str, Feedback]] = defaultdict(dict)
    for mark in feedback:
        own = latest[directory.canonical(mark.mp_id)]
        own.pop(mark.document_id, None)
        own[mark.document_id] = mark
    marks = [
        (column, mark)
        for column, member in enumerate(model.members)
        for mark in list(latest[directory.canonical(member.id)].values())[-MAX_MARKS:]
    ]
    if not marks:
        return replace(model, adjustment=None) if model.adjustment else model
    documents = [Document.model_construct(id=m.document_id, title=m.title, text=m.text) for _, m in marks]
    members = np.array([column for column, _ in marks], np.int64)
    weights = np.array([_UP if mark.relevant else -_DOWN for _, mark in marks], np.float32)
    rows = _stress_shared_words(openings(model.vocabulary.read(documents)), 2 * members + (weights > 0))
    return replace(model, adjustment=Adjustment(rows, members, weights, _FLOOR, _MOST_DOWN, _MOST_UP))


def _stress_shared_words(rows: Sparse, groups: Ints) -> Sparse:
    """Stress the words that a mark shares with the nearest marks of its group: they are the topic that was meant."""
    links = []
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        cosines = (rows[own] @ rows[own].T).toarray()
        nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :_NEIGHBOURS]
        marks, ranks = np.nonzero(np.take_along_axis(cosines, nearest, axis=1) >= _RELATED)
        links.append((own[marks], own[nearest[marks, ranks]]))
    pairs = np.hstack(links)
    near = csr_array((np.ones(pairs.shape[1], np.float32), tuple(pairs)), shape=(len(groups), len(groups)))
    return unit(rows.multiply((near @ rows.sign()).power(2)).tocsr())
