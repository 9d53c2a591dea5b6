"""Which words of a text one word of a rule stands for."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from streamfilter.normalisation import normalise
from streamfilter.text.analysis import fold
from streamfilter.text.inflection import Inflections

Case = Literal["any", "name", "acronym"]
Reach = Literal["forms", "longer forms", "exact", "prefix"]
_CUE_LETTERS = 3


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

    def __init__(self, patterns: Iterable[WordPattern], language: str, earlier: "WordPatterns | None" = None) -> None:
        """The patterns follow those of `earlier`, which is left as it is."""
        self._inflections = Inflections(language)
        self._patterns: list[WordPattern] = [*earlier._patterns] if earlier else []
        self._tables: list[dict[str, tuple[int, ...]]] = [*map(dict, earlier._tables if earlier else [{}] * 3)]
        by_spelling, by_form, by_prefix = self._tables
        self.cues: set[str] | None = set()
        """A word that meets one of the new patterns has one of these among its own cues. None if any word might."""
        for index, pattern in enumerate(patterns, len(self._patterns)):
            self._patterns.append(pattern)
            text, case, reach = pattern
            places = [(by_prefix if reach == "prefix" else by_spelling, folded := fold(text))]
            if reach in ("forms", "longer forms") and case == "acronym":
                places.append((by_spelling, folded[:-1] if text.endswith("s") else f"{folded}s"))
            elif reach in ("forms", "longer forms"):
                places += [
                    (by_form, form)
                    for form in self._inflections.forms(text, name=case == "name")
                    if reach == "forms" or len(form) >= len(folded) or form in self._inflections.keys(text)
                ]
            for table, key in places:
                table[key] = (*table.get(key, ()), index)
            if not earlier or (reach == "prefix" and len(folded) < _CUE_LETTERS):
                self.cues = None
            elif self.cues is not None:
                self.cues.update(key[:_CUE_LETTERS] if table is by_prefix else key for table, key in places)
        self._prefix_lengths = sorted(set(map(len, by_prefix)))

    def matching(self, word: str, cues: set[str] | None = None) -> tuple[int, ...]:
        """The indices of the patterns that a text's word meets, in order. The word's own cues are added to `cues`."""
        by_spelling, by_form, by_prefix = self._tables
        folded, keys = fold(word), self._inflections.keys(word)
        if cues is not None:
            cues.update(keys, (folded, folded[:_CUE_LETTERS]))
        found = set(by_spelling.get(folded, ()))
        for key in keys:
            found.update(by_form.get(key, ()))
        for length in self._prefix_lengths:
            found.update(by_prefix.get(folded[:length], ()))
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
