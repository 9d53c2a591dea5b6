"""Splits text into words, and folds and stems each into its term. The lexicon does this once for each distinct word."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import Stemmer

from streamfilter.languages import language_code
from streamfilter.normalisation import normalise
from streamfilter.text.stop_words import STOP_WORDS

MAX_WORD = 64
"""Longer runs of letters are encoded data, not words."""
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
"""Kana and Chinese characters, as ranges for a regular expression."""
_PIECE = 4096
"""How many characters of a long text are normalised at a time."""
_TOO_LONG = "x" * (MAX_WORD + 1)
"""Stands for the start of a word that is already too long to keep."""
_MOST_CHARACTERS = 2**16
"""How many distinct characters are remembered."""
_SAMPLE_CHARACTERS = 600
"""How much of a text is read to detect its language."""
_CLEAR_MARGIN = 15.0
"""By how much another language's log-likelihood must lead, for a text to be clearly in it."""

# Accents on Latin and Greek letters, and the optional vowel signs of Hebrew and Arabic. Other marks are letters.
_ACCENTS = re.compile("(?<=[\u0030-\u03ff])[\u0300-\u036f]+|(?<=\u0435)\u0308|[\u0591-\u05c7\u064b-\u0652]")
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
"""Letters that Unicode does not decompose, and what people type for them."""
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200c\u200d\u2060\ufeff"))
"""Soft hyphens and joiners, which do not break a word."""
_IDEOGRAPH = re.compile(f"[{IDEOGRAPHS}]")
_LAST_PLAIN = 0x131
_PLAIN = re.compile(f"[0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-{chr(_LAST_PLAIN)}]+")
"""A single word of Latin letters and digits, which needs no normalisation."""


class _Spacing(dict[int, str]):
    """A table for `str.translate` that leaves words, with spaces between them. It fills itself as it is used."""

    def __missing__(self, point: int) -> str:
        if len(self) > _MOST_CHARACTERS:
            self.clear()
        character = chr(point)
        if unicodedata.category(character)[0] not in "LMN":
            character = " "
        elif _IDEOGRAPH.match(character):
            character = f" {character} "
        self[point] = character
        return character


_SPACING = _Spacing()


def words(text: str) -> list[str]:
    """The runs of letters, digits and marks in a text. In scripts written without spaces, each ideograph is a word."""
    if _PLAIN.fullmatch(text):
        return [text] if len(text) <= MAX_WORD else []
    return _words_in(normalise("NFKC", text.translate(_INVISIBLE)))


def words_by_piece(text: str) -> Iterator[list[str]]:
    """The same words, a few at a time, so that a long text without a space needs little memory."""
    unfinished = ""
    for start in range(0, len(text) - _PIECE, _PIECE):
        piece = normalise("NFKC", unfinished + text[start : start + _PIECE].translate(_INVISIBLE))
        # What follows may extend the last word, or combine with the character before it.
        last_word = len(piece.translate(_SPACING).rpartition(" ")[2])
        cut = max(len(piece) - last_word - 1, 0)
        yield _words_in(piece[:cut])
        unfinished = piece[cut:] if last_word <= 2 * MAX_WORD else piece[cut] + _TOO_LONG
    yield words(unfinished + text[max(len(text) - 1, 0) // _PIECE * _PIECE :])


def _words_in(normalised: str) -> list[str]:
    runs = normalised.translate(_SPACING).split()
    return [run for run in runs if len(run) <= MAX_WORD and (run.isalnum() or any(map(str.isalnum, run)))]


def fold(text: str) -> str:
    """The text without letter case and accents."""
    if text.isascii():
        return text.lower()
    return text.translate(_FOLDED) if _PLAIN.fullmatch(text) else _fold_any(text)


def _fold_any(text: str) -> str:
    decomposed = normalise("NFKD", normalise("NFKD", text).casefold())
    return normalise("NFC", _ACCENTS.sub("", decomposed.translate(_STROKES)))


_FOLDED = [_fold_any(chr(point)) for point in range(_LAST_PLAIN + 1)]
"""The characters of a `_PLAIN` word fold alike wherever they stand."""


def _identifier(languages: tuple[str, ...]) -> Any:
    from streamfilter.text.language_model import identifier

    return identifier(languages)


def detect_language(texts: Iterable[str], among: Sequence[str] = ()) -> str:
    """The language of a sample of texts, as an ISO 639 code."""
    return str(_identifier(tuple(among)).classify(_sample(texts))[0])


def is_foreign(texts: Iterable[str], languages: Sequence[str]) -> bool:
    """Whether the texts are clearly in none of these languages. A few words seldom show it."""
    ranked = _identifier(()).rank(_sample(texts))
    own = [score for language, score in ranked if language in languages]
    return len(own) == len(languages) and ranked[0][1] - max(own) > _CLEAR_MARGIN


def _sample(texts: Iterable[str]) -> str:
    return " ".join(text[:_SAMPLE_CHARACTERS] for text in texts).lower()


@dataclass(frozen=True)
class Analysis:
    """How text becomes terms."""

    languages: tuple[str, ...]
    """The corpus's languages, the main one first."""
    stemming: bool = True
    stop_words: bool = True

    def language_of(self, declared: str | None, text: str) -> int:
        """The index of the language in which to read a text."""
        if len(self.languages) == 1:
            return 0
        code = language_code(declared) if declared else detect_language([text], self.languages)
        return self.languages.index(code) if code in self.languages else 0

    def term_maker(self, language: str) -> Callable[[str], str | None]:
        """A function from a word to its term, or to None for a stop word."""
        stop = stop_words(language) if self.stop_words else ()
        stem = stemmer(language) if self.stemming else str

        def term(word: str) -> str | None:
            # Folding comes first, so that a title in capitals without accents meets the same stem.
            folded = fold(word)
            return None if folded in stop else stem(folded) or folded

        return term


@cache
def stop_words(language: str) -> frozenset[str]:
    """The language's stop words, folded."""
    return frozenset(fold(STOP_WORDS.get(language, "")).split())


def stemmer(language: str) -> Callable[[str], str]:
    """A function from a word to its stem, for one thread at a time. A language without a stemmer keeps its words."""
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer(language, 0).stemWord
    except KeyError:
        return str
    return stem
