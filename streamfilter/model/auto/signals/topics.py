"""The signal from a document's topics: its place along the axes of a latent semantic analysis, and its tags."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.signals import saturated
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.auto.weights import Weights
from streamfilter.model.kinds import stored

TOPIC_TAGS = 128
"""The commonest tags join the topics."""
_TAG_LENGTH = 0.5
"""Of the tags' part of a row. The topics' part has length 1."""


@stored("topic-regressions")
@dataclass(frozen=True)
class TopicRegressions:
    """Two ridge regressions for each member, with a short memory and a long one."""

    axes: Weights
    weights: Weights
    names = ("recent topics", "lasting topics")

    def features(self, documents: DocumentSpans, words: Rows) -> Floats:
        return saturated(self.weights.times(topic_rows(self.axes, documents, words)))

    def keep(self, members: Ints) -> Self:
        return replace(self, weights=self.weights.keep(members))


def topic_rows(axes: Weights, documents: DocumentSpans, words: Rows) -> Rows:
    """Each document's topics, followed by its common tags."""
    return Rows(*_with_tags(np.ascontiguousarray(axes.times(words)[:, 0]), documents.tag_ids, documents.tags))


@compiled
def _with_tags(topics: Floats, tag_ids: Ints, tags: Ints) -> tuple[Floats, Ints, Ints]:
    documents, width = topics.shape
    size = topics.size + np.sum(tags[:, 1] - tags[:, 0])
    data, indices, indptr = np.empty(size, np.float32), np.empty(size, np.int32), np.zeros(documents + 1, np.int64)
    at = 0
    for row in range(documents):
        length = np.sqrt(np.sum(topics[row] ** 2)) + 1e-6
        for topic in range(width):
            data[at], indices[at] = topics[row, topic] / length, topic
            at += 1
        for tag in tag_ids[tags[row, 0] : tags[row, 1]]:
            if tag < TOPIC_TAGS:
                data[at], indices[at] = _TAG_LENGTH / np.sqrt(tags[row, 1] - tags[row, 0]), width + tag
                at += 1
        indptr[row + 1] = at
    return data[:at], indices[:at], indptr
