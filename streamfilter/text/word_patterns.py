"""Which words of a text one word of a rule stands for."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from streamfilter.normalisation import normalise
from streamfilter.text.analysis import fold
from streamfilter.text.inflection import Inflections

Case = Literal["any", "name", "acronym"]
Reach = Literal["forms", "longer forms", "exact", "prefix"]


class WordPattern(NamedTuple):
    """A word to look for, the capitals that it needs, and how far from its spelling a match may be."""

    text: str
    case: Case
    reach: Reach


def case_of(word: str) -> Case:
    """`acronym` for `NHS` and `NGOs`, `name` for another word with a capital, and otherwise `any`."""
    if word == word.lower():
        return "any"
    body = word.removesuffix("s")
    return "acronym" if body.isupper() and sum(map(str.isalpha, body)) > 1 else "name"


class WordPatterns:
    """Many patterns in one language, indexed so that a word's matches take a few look-ups. It serves one thread."""

    def __init__(self, patterns: Iterable[WordPattern], language: str) -> None:
        self._patterns, self._inflections = list(patterns), Inflections(language)
        self._by_spelling: defaultdict[str, list[int]] = defaultdict(list)
        self._by_form: defaultdict[str, list[int]] = defaultdict(list)
        self._by_prefix: defaultdict[str, list[int]] = defaultdict(list)
        for index, (text, case, reach) in enumerate(self._patterns):
            folded = fold(text)
            (self._by_prefix if reach == "prefix" else self._by_spelling)[folded].append(index)
            if reach in ("exact", "prefix"):
                continue
            if case == "acronym":
                self._by_spelling[folded[:-1] if text.endswith("s") else f"{folded}s"].append(index)
                continue
            for form in self._inflections.forms(text, name=case == "name"):
                if reach == "forms" or len(form) >= len(folded) or form in self._inflections.keys(text):
                    self._by_form[form].append(index)
        self._prefix_lengths = sorted(set(map(len, self._by_prefix)))

    def matching(self, word: str) -> tuple[int, ...]:
        """The indices of the patterns that a text's word meets, in order."""
        folded = fold(word)
        found = set(self._by_spelling.get(folded, ()))
        for key in self._inflections.keys(word):
            found.update(self._by_form.get(key, ()))
        for length in self._prefix_lengths:
            found.update(self._by_prefix.get(folded[:length], ()))
        return tuple(sorted(index for index in found if _is_written_so(word, self._patterns[index])))


def _is_written_so(word: str, pattern: WordPattern) -> bool:
    """Whether the word has the pattern's capitals, and an exact one's accents, which capitals often leave out."""
    text, case, reach = pattern
    if (
        reach == "exact"
        and not word.isupper()
        and normalise("NFC", word.casefold()) != normalise("NFC", text.casefold())
    ):
        return False
    if case != "acronym":
        return case == "any" or word != word.lower()
    if reach == "prefix":
        return word[: len(text)].isupper()
    body, own = word.removesuffix("s"), text.removesuffix("s")
    return body.isupper() and fold(body) == fold(own)
