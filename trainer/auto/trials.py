"""Replays the past: fit on what came before each block of debates, and note what that fit says of the block."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints
from streamfilter.model.auto.signals import features
from trainer.auto.examples import Examples
from trainer.auto.signals import SignalFitter
from trainer.auto.views import views
from trainer.corpus import DORMANT_AFTER_DAYS

BLOCKS = 16
_HELD_SHARE = 0.6
_MOST_HELD = 6000
_MOST_PAIRS = 700_000
"""Held-out debates times members. It bounds the memory, whatever the size of the parliament."""


class Trial(NamedTuple):
    """The features and outcomes of one block of held-out debates in one view, for the members active before it."""

    view: str
    members: Ints
    stored: Floats
    """The features, at half precision."""
    relevant: Bools
    writers: Ints
    """As indices into `members`."""

    @property
    def features(self) -> Floats:
        return self.stored.astype(np.float32)

    @property
    def counted(self) -> Bools:
        """The pairs that say something: all but a writer's own document."""
        return np.asarray(np.arange(len(self.members)) != self.writers[:, None])


def blocks(examples: Examples) -> list[tuple[int, int]]:
    """Consecutive blocks of the latest debates. Where there are enough days, no day is split."""
    size = len(examples.ages)
    cuts = np.linspace(size - min(_HELD_SHARE * size, _MOST_HELD), size, BLOCKS + 1).astype(int)
    days = np.flatnonzero(np.diff(examples.ages, prepend=np.inf, append=-np.inf))
    if (days > cuts[0]).sum() > 3 and (np.diff(examples.ages) <= 0).all():
        cuts = days[np.searchsorted(days, cuts)]
    return list(pairwise(np.unique(cuts[cuts > 0]).tolist()))


def trials(examples: Examples, fitters: Sequence[SignalFitter], block: tuple[int, int], held: int) -> Iterator[Trial]:
    """The trials of one block. `held` is the number of debates in all the blocks."""
    (start, end), ages = block, examples.ages
    random = np.random.default_rng(start)
    members = np.flatnonzero(examples.spoke[:start][ages[:start] < ages[:start].min() + DORMANT_AFTER_DAYS].any(axis=0))
    rows = np.arange(start, end)[random.random(end - start) < _MOST_PAIRS / (held * len(members))]
    if not len(rows):
        return
    signals = [fitter.fit(start) for fitter in fitters]
    places = np.full(examples.spoke.shape[1] + 1, -1)
    places[members] = np.arange(len(members))
    for view in views(examples, rows, random):
        words = view.documents.words(examples.idf)
        found = features(signals, view.documents, words, len(examples.members)).take(members, axis=2)
        yield Trial(view.name, members, found.astype(np.float16), view.relevant[:, members], places[view.writers])
