"""Decision trees: grown by information gain, pruned by cost and complexity, and printable as rules."""

from collections.abc import Iterator

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from streamfilter.errors import ModelError
from streamfilter.model.classic.classifiers import ClassicScorer, Sigmoid
from streamfilter.model.classic.trees import LEAF, Trees
from streamfilter.model.model import Model
from trainer.classic.choices import Choices
from trainer.classic.learners.problem import Problem

_EXAMPLES_A_BIT = 50
"""A leaf must save `pruning` bits, or one for this many examples if that is less: a small corpus has few to save."""


def fit(problem: Problem, choices: Choices) -> Trees:
    parts = []
    for features, matrix, relevant, weights in problem.each_member(problem.rows):
        price = min(choices.pruning, len(relevant) / _EXAMPLES_A_BIT) / weights.sum()
        learner = DecisionTreeClassifier(
            criterion="entropy", ccp_alpha=price, min_impurity_decrease=price / 2, random_state=0
        )
        tree = learner.fit(matrix, relevant, weights).tree_
        inner = tree.children_left >= 0
        examples = np.zeros((tree.node_count, 2), np.float32)
        examples[:, learner.classes_.astype(int)] = tree.value[:, 0] * tree.weighted_n_node_samples[:, None]
        children = np.column_stack([tree.children_left, tree.children_right]) - np.arange(tree.node_count)[:, None]
        tested = np.where(inner, features[tree.feature * inner], LEAF)
        parts.append((tested, tree.threshold, children * inner[:, None], examples))
    roots = np.cumsum([0, *(len(part[0]) for part in parts)])
    return Trees(problem.rows.shape[1], roots, *(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def rules(model: Model, mp_id: str) -> list[str]:
    """A member's tree, with one rule for each leaf, the likeliest first."""
    scorer = model.scorer
    if not (
        isinstance(scorer, ClassicScorer)
        and isinstance(scorer.machine, Sigmoid)
        and isinstance(trees := scorer.machine.machine, Trees)
    ):
        raise ModelError("only a model with a single tree for each member can be printed as rules: use --method tree")
    features = scorer.features

    def tests(node: int) -> tuple[str, str]:
        feature, cut = trees.features[node], trees.cuts[node]
        if features.projection is not None:
            return f"dimension {feature} <= {cut:.3g}", f"dimension {feature} > {cut:.3g}"
        word = f'"{model.vocabulary.words[features.columns[feature]]}"'
        return (
            (f"not {word}", word) if features.weighting == "binary" else (f"{word} <= {cut:.3g}", f"{word} > {cut:.3g}")
        )

    def leaves() -> Iterator[tuple[float, str]]:
        waiting: list[tuple[int, tuple[str, ...]]] = [(int(trees.roots[model.columns[mp_id]]), ())]
        while waiting:
            node, path = waiting.pop()
            if trees.features[node] != LEAF:
                branches = zip(trees.children[node], tests(node), strict=True)
                waiting += [(node + step, (*path, test)) for step, test in branches]
                continue
            relevant, total = trees.examples[node, 1], trees.examples[node].sum()
            chance = float((relevant + 1) / (total + 2))
            condition = f"if {' and '.join(path)} then" if path else "always"
            yield chance, f"{condition} {chance:.3f} ({relevant:.0f} of {total:.0f})"

    return [rule for _, rule in sorted(leaves(), reverse=True)]
