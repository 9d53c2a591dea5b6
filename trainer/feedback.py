"""Turns "relevant" and "not relevant" marks into an adjustment for each marking member alone."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from streamfilter.events import Document, Feedback
from streamfilter.members import Directory
from streamfilter.model.adjustment import Adjusted, openings
from streamfilter.model.model import Model

MAX_MARKS = 200
"""Only a member's latest marks count: interests move on, and each mark costs scoring time."""
_FLOOR = 0.1
_DOWN, _UP = 6.0, 2.0
_MOST_DOWN, _MOST_UP = 6.0, 1.5


def adjust(model: Model, feedback: Iterable[Feedback], directory: Directory | None = None) -> Model:
    """The model with these marks, oldest first, in place of any that it had. The directory resolves aliases."""
    base = model.scorer.base if isinstance(model.scorer, Adjusted) else model.scorer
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
        return model if base is model.scorer else replace(model, scorer=base)
    documents = [Document.model_construct(id=m.document_id, title=m.title, text=m.text, tags=m.tags) for _, m in marks]
    rows = openings(model.vocabulary.read(documents))
    members = np.array([column for column, _ in marks], np.int64)
    weights = np.array([_UP if mark.relevant else -_DOWN for _, mark in marks], np.float32)
    return replace(model, scorer=Adjusted(base, rows, members, weights, _FLOOR, _MOST_DOWN, _MOST_UP))
