"""How alike two titles or texts are, for telling a corrected document from another one."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

from streamfilter.normalisation import normalise

_INVISIBLE = re.compile("[\xad\u200b-\u200f\u2060\ufeff'’]")
_WORD = re.compile(r"\w+")
_COMPARED_CHARACTERS = 200_000


def words_of(text: str) -> list[str]:
    """The words in lower case, whatever the quotes, hyphens and ligatures. Of a long text, its start and end."""
    if len(text) > _COMPARED_CHARACTERS:
        text = text[: _COMPARED_CHARACTERS // 2] + " " + text[-_COMPARED_CHARACTERS // 2 :]
    return _WORD.findall(normalise("NFKC", _INVISIBLE.sub("", text)).casefold())


def phrases_of(words: list[str]) -> frozenset[int]:
    """Hashes of the words and of the pairs of words, for `overlap`."""
    return frozenset(map(hash, (*words, *pairwise(words))))


def overlap(one: frozenset[int], other: frozenset[int]) -> float:
    """The Dice coefficient: 1 for the same phrases, and about 0.1 for unrelated texts in one language."""
    return 2 * len(one & other) / (len(one) + len(other)) if one or other else 1.0


def same_title(one: str | None, other: str | None) -> bool:
    """Whether two titles differ at most in case, punctuation, and one letter of one or two words."""
    first, second = words_of((one or "")[:1000]), words_of((other or "")[:1000])
    if len(first) != len(second):
        return "".join(first) == "".join(second) and not any(map(str.isdigit, "".join(first)))
    odd = [pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]]
    return len(odd) <= 2 and all(_is_misprint(*pair) for pair in odd)


def _is_misprint(one: str, other: str) -> bool:
    """A number, a short word or another first letter makes another word: Part 2, Act and Art, Mill and Hill."""
    longest = max(len(one), len(other))
    if not (one + other).isalpha() or not 4 < longest < 50 or one[0] != other[0]:
        return False
    return sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks()) >= longest - 1
