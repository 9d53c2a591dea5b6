"""Turns a corpus, or any labelled texts, into the examples that a classic method learns from."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

from streamfilter.arrays import Bools, Ints
from streamfilter.errors import TrainingError
from streamfilter.events import Document
from streamfilter.model.model import Member
from trainer.classic.choices import Choices
from trainer.corpus import Corpus, Debate
from trainer.measures import indicators

HELD_OUT = 0.2
"""The share of debates that validation holds out."""
MIN_GROUPS = 20
"""With fewer debates than this, a held-out part says too little, and the training set stands in for it."""


@dataclass(frozen=True)
class Examples:
    """Documents, oldest first, with the members to whom each is relevant."""

    members: tuple[Member, ...]
    documents: Sequence[Document]
    relevant: Bools
    """Shaped (documents, members)."""
    groups: Ints
    """Each document's debate. Validation never splits one."""
    for_fitting: Bools
    """Whether classifiers are fitted on each document."""
    for_tuning: Bools
    """Whether thresholds are chosen on each document."""
    dated: bool = False
    """Whether the documents are in order of date, so that the latest can be held out."""

    @classmethod
    def of(cls, corpus: Corpus, kind: str) -> Self:
        found = [(group, *case) for group, debate in enumerate(corpus.debates) for case in _cases(debate, kind)]
        groups, documents, labels, fitting, tuning = zip(*found, strict=True)
        relevant = indicators(labels, [member.id for member in corpus.members])
        dated = corpus.debates[len(corpus.debates) // 2].date not in (None, corpus.debates[-1].date)
        return cls(corpus.members, documents, relevant, np.array(groups), np.array(fitting), np.array(tuning), dated)

    @classmethod
    def labelled(cls, documents: Sequence[Document], labels: Sequence[Collection[str]]) -> Self:
        if len(documents) != len(labels) or any(isinstance(own, str) for own in labels):
            raise TrainingError("give one collection of labels for each document, such as [['a'], ['a', 'b'], []]")
        if not (ids := sorted({label for own in labels for label in own})):
            raise TrainingError("no document has a label to learn")
        every = np.ones(len(documents), bool)
        return cls(tuple(map(Member, ids)), documents, indicators(labels, ids), np.arange(len(documents)), every, every)

    def held_out(self, choices: Choices) -> list[Bools]:
        """For each round of validation, the documents that it holds out."""
        size = int(self.groups[-1]) + 1
        if size < MIN_GROUPS:
            return []
        if choices.validation == "latest" and self.dated:
            return [self.groups >= round(size * (1 - HELD_OUT))]
        splitter = (
            GroupKFold(choices.folds, shuffle=True, random_state=0)
            if choices.validation == "kfold"
            else GroupShuffleSplit(1, test_size=HELD_OUT, random_state=0)
        )
        return [np.isin(self.groups, self.groups[held]) for _, held in splitter.split(self.groups, None, self.groups)]


def _cases(debate: Debate, kind: str) -> Iterator[tuple[Document, Collection[str], bool, bool]]:
    """A debate's documents, each with its members, and whether it serves for fitting and for tuning."""
    whole = debate.document()
    if kind == "debates":
        yield whole, debate.speakers, True, True
        if debate.title:  # many documents arrive as a bare title, which scores unlike a transcript
            yield whole.model_copy(update={"text": None}), debate.speakers, True, True
        return
    yield whole.model_copy(update={"title": None, "tags": ()}), debate.speakers, kind == "transcripts", True
    if kind == "speeches":
        for speech in debate.speeches:
            document = Document.model_construct(id=speech.id, text=speech.text, language=speech.language)
            yield document, (speech.mp_id,), True, False
