"""Takes members' names out of documents, to show how much of a figure comes from titles that name the speaker."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import permutations

from streamfilter.events import Document
from streamfilter.text import fold
from trainer.corpus import Corpus

_WORD = re.compile(r"[^\W\d_]+")
_SAMPLE_CHARACTERS = 5_000_000
"""Of speech, to tell names from ordinary words."""
_MAX_NAME_WORDS = 8


class NameMask:
    """Removes each word of a member's name. One that is also an ordinary word goes only beside another of that name.

    A word is ordinary if speeches mostly write it in lower case. So a member called Green leaves `Green Belt` whole.
    """

    def __init__(self, names: Iterable[str], speeches: Iterable[str]) -> None:
        split = [[fold(word) for word in _WORD.findall(name)][:_MAX_NAME_WORDS] for name in names]
        self._pairs = {pair for name in split for pair in permutations(name, 2) if min(map(len, pair)) > 2}
        lower: Counter[str] = Counter()
        for word, count in Counter(word for speech in speeches for word in _WORD.findall(speech)).items():
            lower[fold(word)] += count if word.islower() else -count
        self._words = {word for name in split for word in name if len(word) > 1 and lower[word] <= 0}

    @classmethod
    def of(cls, corpus: Corpus) -> "NameMask":
        """For the names in the speeches and on the roster. The id stands in for a missing name."""
        speeches = [speech for debate in corpus.debates for speech in debate.speeches]
        names = {speech.mp_name or speech.mp_id for speech in speeches} | {entry.name or "" for entry in corpus.roster}
        step = sum(len(speech.text) for speech in speeches) // _SAMPLE_CHARACTERS + 1
        return cls(names, (speech.text for speech in speeches[::step]))

    def __call__(self, document: Document) -> Document:
        """The document without names in its title, text and tags."""
        masked = {
            name: text and self._mask(text) for name, text in [("title", document.title), ("text", document.text)]
        }
        return document.model_copy(update=masked | {"tags": tuple(map(self._mask, document.tags))})

    def _mask(self, text: str) -> str:
        words = list(_WORD.finditer(text))
        folded = ["", *(fold(word[0]) for word in words), ""]
        pieces, end = [], 0
        for match, before, word, after in zip(words, folded, folded[1:], folded[2:], strict=False):
            if word in self._words or (before, word) in self._pairs or (word, after) in self._pairs:
                pieces.append(text[end : match.start()])
                end = match.end()
        return "".join([*pieces, text[end:]])
