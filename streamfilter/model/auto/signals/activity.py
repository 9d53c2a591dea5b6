"""The signal from who spoke when, apart from the words: how often, under which tags, and after whom."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.kinds import stored
from streamfilter.text.hash_table import HashTable

SPEAKING_HALF_LIVES, TAG_HALF_LIVES = (10, 45, 180, 900), (45, 300)
"""In days."""
_HASH_FACTOR = 1_000_003


@stored("activity-features")
@dataclass(frozen=True)
class ActivityFeatures:
    """Tables that give each (document, member) pair its features by look-up."""

    activity: Floats
    """Shaped (features, members). The first is how far the member has lately spoken for the government."""
    tag_rates: Floats
    """Log rates of speaking, shaped (rows, anyone or responders, half-lives, members).

    The rows are the commonest tags, then the commonest sets of tags, then all debates.
    """
    tag_sets: Ints
    """The key of each set of tags."""
    after_author: Floats
    """How much likelier each member is to speak after each author, shaped (authors, features, members)."""
    names = (
        "government",
        *(f"speaks, {days} days" for days in SPEAKING_HALF_LIVES),
        *("opens", "answers", "debate size"),
        *(f"{tags}, {days} days" for days in TAG_HALF_LIVES for tags in ("tag set", "worst tag", "best tag")),
        *("answers author", "joins author", "shares author's tags", "author in government"),
    )

    def features(self, documents: DocumentSpans, words: Rows) -> Floats:
        sets = self._table.find(tag_set_keys(documents.tag_ids, documents.tags))
        out = np.empty((len(sets), len(self.names), self.activity.shape[1]), np.float32)
        _look_up(documents, sets, len(self.tag_sets), self.activity, self.tag_rates, self.after_author, out)
        return out

    def keep(self, members: Ints) -> Self:
        return replace(
            self,
            activity=self.activity.take(members, axis=1),
            tag_rates=self.tag_rates.take(members, axis=3),
            after_author=self.after_author[members].take(members, axis=2),
        )

    @cached_property
    def _table(self) -> HashTable:
        return HashTable(self.tag_sets)


@compiled
def tag_set_keys(tag_ids: Ints, tags: Ints) -> Ints:
    """A hash of each document's sorted tags. Zero for none."""
    keys = np.zeros(len(tags), np.int64)
    for row in range(len(tags)):
        for tag in tag_ids[tags[row, 0] : tags[row, 1]]:
            keys[row] = keys[row] * _HASH_FACTOR + tag + 1
    return keys


@compiled
def _look_up(
    documents: DocumentSpans, sets: Ints, known_sets: int, activity: Floats, rates: Floats, after: Floats, out: Floats
) -> None:
    known_tags, members = len(rates) - known_sets - 1, activity.shape[1]
    for row in range(len(sets)):
        at, author = 0, documents.authors[row]
        side = int(author >= 0)
        for feature in range(len(activity)):
            for member in range(members):
                out[row, at, member] = activity[feature, member]
            at += 1
        for life in range(rates.shape[2]):
            whole = rates[known_tags + sets[row] if sets[row] >= 0 else -1, side, life]
            together, lowest, highest = out[row, at], out[row, at + 1], out[row, at + 2]
            for member in range(members):
                together[member] = lowest[member] = highest[member] = whole[member]
            seen = 0
            for tag in documents.tag_ids[documents.tags[row, 0] : documents.tags[row, 1]]:
                if tag < known_tags:
                    rate = rates[tag, side, life]
                    for member in range(members):
                        lowest[member] = min(lowest[member], rate[member]) if seen else rate[member]
                        highest[member] = max(highest[member], rate[member]) if seen else rate[member]
                    seen += 1
            at += 3
        for feature in range(after.shape[1]):
            for member in range(members):
                out[row, at, member] = after[author, feature, member] if side else 0
            at += 1
        out[row, at] = activity[0, author] if side else 0
