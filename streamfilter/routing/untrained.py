"""The stand-in until the first model is trained. It has no members, so only interests, rules and mentions send."""

from functools import cache
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Floats, Ints, Sparse
from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.model.rules import MemberThresholds
from streamfilter.model.store import ModelStore
from streamfilter.text import Analysis, Batch, Vocabulary
from streamfilter.text.stop_words import STOP_WORDS

NO_MODEL = "none"
"""Its version, which notifications carry as `model_version`."""
WITHOUT_A_MODEL = "there is no model in {}, so only declared interests, rules and mentions apply"


@cache
def untrained(language: str | None = None) -> Model:
    """A model that knows no word and no member. Without a language, it detects each document's."""
    analysis = Analysis((language,) if language else tuple(sorted(STOP_WORDS, key="en".__ne__)))
    nothing = np.zeros(0, np.float32)
    vocabulary = Vocabulary.of(analysis, {}, np.zeros(0, np.int64), (), nothing)
    return Model((), vocabulary, _NoScores(), MemberThresholds(nothing), version=NO_MODEL)


def needs_no_model(directory: Directory) -> bool:
    """Whether there is a name, an interest or an always-send rule, which can notify somebody without a model."""
    return any(entry.name or entry.interests for entry in directory.roster.values()) or any(
        chosen.interests or chosen.always_words or chosen.always_tags for chosen in directory.preferences.values()
    )


def model_for(directory: Directory, store: ModelStore, version: str | None, language: str | None) -> Model:
    """The stored model. If the store has none yet and the directory needs none, the stand-in."""
    if version is None and needs_no_model(directory) and store.current() is None:
        return untrained(language)
    return store.load(version)


class _NoScores:
    """A `Scorer` for no members."""

    def score(self, batch: Batch) -> Floats:
        return np.zeros((len(batch.documents), 0), np.float32)

    def evidence(self, batch: Batch, documents: Ints, members: Ints) -> Sparse:
        return csr_array((len(documents), 0), dtype=np.float32)

    def profile(self, member: int) -> Floats:
        return np.zeros(0, np.float32)

    def keep(self, members: Ints) -> Self:
        return self
