"""What the record of who spoke when says, apart from the words: activity, tags, and who answers whom."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.model.auto.inputs import Inputs
from streamfilter.model.kinds import stored
from streamfilter.text.hash_table import HashTable


@stored("habits")
@dataclass(frozen=True)
class Habits:
    """Tables that give each (document, member) pair its features by look-up."""

    activity: Floats
    """Shaped (features, members). The first is how far the member has lately spoken for the government."""
    tag_rates: Floats
    """Log rates of speaking, shaped (rows, anyone or responders, half-lives, members).

    The rows are the commonest tags, then the commonest sets of tags, then all debates.
    """
    tag_sets: Ints
    """The key of each set of tags."""
    company: Floats
    """How much likelier each member is to speak after each author, shaped (authors, features, members)."""

    def write(self, inputs: Inputs, features: Floats, first: int) -> None:
        """Fill the features from `first` on."""
        sets = self._table.find(tag_set_keys(inputs.tag_ids, inputs.tags))
        _write(inputs, sets, len(self.tag_sets), self.activity, self.tag_rates, self.company, features, first)

    def keep(self, members: Ints) -> Self:
        return replace(
            self,
            activity=self.activity.take(members, axis=1),
            tag_rates=self.tag_rates.take(members, axis=3),
            company=self.company[members].take(members, axis=2),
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
            keys[row] = keys[row] * 1_000_003 + tag + 1
    return keys


@compiled
def _write(
    inputs: Inputs,
    sets: Ints,
    known_sets: int,
    activity: Floats,
    rates: Floats,
    company: Floats,
    out: Floats,
    first: int,
) -> None:
    known_tags, members = len(rates) - known_sets - 1, activity.shape[1]
    for row in range(len(sets)):
        at, author = first, inputs.authors[row]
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
            for tag in inputs.tag_ids[inputs.tags[row, 0] : inputs.tags[row, 1]]:
                if tag < known_tags:
                    rate = rates[tag, side, life]
                    for member in range(members):
                        lowest[member] = min(lowest[member], rate[member]) if seen else rate[member]
                        highest[member] = max(highest[member], rate[member]) if seen else rate[member]
                    seen += 1
            at += 3
        for feature in range(company.shape[1]):
            for member in range(members):
                out[row, at, member] = company[author, feature, member] if side else 0
            at += 1
        out[row, at] = activity[0, author] if side else 0
