"""The classifier made of one decision tree for each member."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Floats, Ints, Sparse, compiled
from streamfilter.model.kinds import stored

LEAF = -1


@stored("trees")
@dataclass(frozen=True)
class Trees:
    """One tree for each member, laid end to end. The output is the log-odds of the leaf's add-one probability."""

    width: int
    """The number of features."""
    roots: Ints
    """Each tree's first node, and then the number of nodes."""
    features: Ints
    """What each node tests, or LEAF."""
    cuts: Floats
    children: Ints
    """How many nodes further on the child is for a feature up to the cut, and above it. Shaped (nodes, 2)."""
    examples: Floats
    """The weight of the irrelevant and of the relevant examples that reach each node. Shaped (nodes, 2)."""

    @cached_property
    def log_odds(self) -> Floats:
        return np.asarray(np.log((self.examples[:, 1] + 1) / (self.examples[:, 0] + 1)), np.float32)

    def output(self, rows: Sparse) -> Floats:
        cells = rows.data, rows.indices.astype(np.int32, copy=False), rows.indptr.astype(np.int64)
        return self.log_odds[_leaves(*cells, self.width, self.roots, self.features, self.cuts, self.children)]

    def evidence(self, rows: Sparse, documents: Ints, members: Ints) -> Sparse:
        """Each test on the way to the leaf is credited with the change that it makes."""
        evidence = csr_array((len(documents), self.width), dtype=np.float32)
        pairs, nodes = np.arange(len(documents)), self.roots[members]
        while (inner := self.features[nodes] != LEAF).any():
            pairs, nodes = pairs[inner], nodes[inner]
            values = rows[documents[pairs], self.features[nodes]]
            reached = nodes + self.children[nodes, (values > self.cuts[nodes]).astype(int)]
            changes = (self.log_odds[reached] - self.log_odds[nodes]) * (values != 0)
            evidence = evidence + csr_array((changes, (pairs, self.features[nodes])), shape=evidence.shape)
            nodes = reached
        return evidence

    def profile(self, member: int) -> Floats:
        nodes = np.arange(self.roots[member], self.roots[member + 1])
        nodes = nodes[self.features[nodes] != LEAF]
        above = nodes + self.children[nodes, 1]
        gains = (self.log_odds[above] - self.log_odds[nodes]) * self.examples[above, 1]
        return np.bincount(self.features[nodes], gains, self.width).astype(np.float32)

    def keep(self, members: Ints) -> Self:
        trees = [np.arange(self.roots[member], self.roots[member + 1]) for member in members]
        nodes = np.concatenate([np.empty(0, np.int64), *trees])
        return replace(
            self,
            roots=np.cumsum([0, *map(len, trees)]),
            features=self.features[nodes],
            cuts=self.cuts[nodes],
            children=self.children[nodes],
            examples=self.examples[nodes],
        )


@compiled
def _leaves(
    values: Floats, columns: Ints, bounds: Ints, width: int, roots: Ints, features: Ints, cuts: Floats, children: Ints
) -> Ints:
    leaves = np.empty((len(bounds) - 1, len(roots) - 1), np.int64)
    dense = np.zeros(width, np.float32)
    for row in range(len(leaves)):
        for i in range(bounds[row], bounds[row + 1]):
            dense[columns[i]] = values[i]
        for member in range(len(roots) - 1):
            node = roots[member]
            while features[node] != LEAF:
                node += children[node, int(dense[features[node]] > cuts[node])]
            leaves[row, member] = node
        for i in range(bounds[row], bounds[row + 1]):
            dense[columns[i]] = 0
    return leaves
