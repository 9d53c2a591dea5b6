"""The ways in which a person's name may be written, and which of them belong to one member alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from streamfilter.text.analysis import IDEOGRAPHS, fold

NOBODY = -1
MAX_NAME_WORDS = 10
"""A longer name is a sentence that was taken for a speaker's line."""

_SEPARATORS = r"\s!-/:-@\[-`{-\xa9\xab\xac\xae-\xb9\xbb-\xbf\u060c\u0964\u200b\u2010-\u205f\u3000-\u303f\uff01-\uff20"
WORD = re.compile(f"([{IDEOGRAPHS}]|[^{_SEPARATORS}{IDEOGRAPHS}]+)")
"""Splits a text into gaps and words, in turn. `\\w` would break a word at each combining mark."""
_NICKNAME = re.compile(r'[(“"«]([^()“”"«»]*)[)”"»]')
_SUFFIX = re.compile(r"(?:,?\s+(?:[JS]n?r|I{2,3}|IV|M[PL]A?|MSP|MEP|TD|MdB|[KQ]C|[MOC]BE)\b\.?)+\s*$")
_TITLES = frozenset({"dr", "prof", "sir", "dame", "rt", "the"})
"""Rosters put these before a name, besides the forms of address."""


class Kind(IntEnum):
    """How much of a name a form holds. The less it holds, the more the words around it must bear it out."""

    FULL = 0
    """`Ana García Pérez`"""
    SHORT = 1
    """`Ana García`, or a full name that is made of common words"""
    INVERTED = 2
    """`García Pérez, Ana`"""
    SURNAME = 3
    """`García` or `García Pérez`"""


class Name(NamedTuple):
    """A name as folded words, with the given name first where the roster shows which that is."""

    words: tuple[str, ...]
    initials: str
    """The letters that stand alone, which are not among the words."""
    opens_with_initial: bool
    is_office: bool
    """Such as `Member for Saltmarsh`. No part of it stands for the whole."""

    @property
    def letters(self) -> set[str]:
        """The initials that a text may give this person."""
        return {*self.initials, *(word[0] for word in self.words)}


class Form(NamedTuple):
    """What a run of words stands for."""

    member: int
    """NOBODY if it could be either of two people, or is not a member's."""
    kind: Kind
    name: Name


@lru_cache(2**14)
def key(word: str) -> str:
    """A word without letter case, accents and soft hyphens."""
    return fold(word).replace("\xad", "")


def is_initial(word: str) -> bool:
    """Whether a folded word is a single letter of an alphabet that has capitals."""
    return len(word) == 1 and word.islower()


def parse(written: str, addresses: frozenset[str], is_stop_word: Callable[[str], bool]) -> Iterator[Name]:
    """The name in a roster's or a transcript's spelling, and another with the nickname, if it has one in brackets."""
    written = _SUFFIX.sub("", written[:200])
    family, _, given = _NICKNAME.sub(" ", written).partition(",")
    words = [*WORD.findall(_SUFFIX.sub("", given)), *WORD.findall(_SUFFIX.sub("", family))]
    while len(words) > 1 and key(words[0]) in addresses | _TITLES and not is_initial(key(words[0])):
        del words[0]
    if len(words) > 1 and (capitals := _leading_capitals(words)):  # GARCÍA PÉREZ Ana
        yield _name(words, is_stop_word)
        words = words[capitals:] + words[:capitals]
    yield _name(words, is_stop_word)
    for nickname in _NICKNAME.findall(written):
        if len(nick := WORD.findall(nickname)) == 1 and nick[0].istitle() and len(words) > 1:
            yield _name([*nick, *(word for word in words[1:] if len(word) > 1)], is_stop_word)


def forms_of(
    names: Sequence[tuple[int, Name]], is_common: Callable[[str], bool], is_stop_word: Callable[[str], bool]
) -> dict[tuple[str, ...], Form]:
    """Every run of words that stands for one of the (member, name) pairs. Those who are not members are NOBODY."""
    names = [(member, name) for member, name in names if 0 < len(name.words) <= MAX_NAME_WORDS]
    bearers: defaultdict[str, set[int]] = defaultdict(set)
    for member, name in names:
        for word in name.words:
            bearers[word].add(member)
    first = Counter(name.words[0] for _, name in names)
    later = Counter(word for _, name in names for word in name.words[1:])
    claims: defaultdict[tuple[str, ...], list[Form]] = defaultdict(list)
    for member, name in names:
        for words, kind in _variants(name, lambda word: first[word] >= later[word]):
            telling = [word for word in words if not is_stop_word(word)]
            plain = all(map(is_common, telling))
            if plain and (len(telling) < 2 or kind == Kind.SURNAME):
                continue
            owner = NOBODY if len(words) == 1 and len(bearers[words[0]]) > 1 else member
            claims[words].append(Form(owner, max(kind, Kind.SHORT) if plain else kind, name))
    return {words: _strongest(words, rivals) for words, rivals in claims.items()}


def _name(written: Sequence[str], is_stop_word: Callable[[str], bool]) -> Name:
    words = [key(word) for word in written]
    return Name(
        tuple(word for word in words if not is_initial(word)),
        "".join(filter(is_initial, words)),
        opens_with_initial=len(words) > 1 and is_initial(words[0]),
        is_office=len(words) > 2 and written[1].islower() and is_stop_word(words[1]),
    )


def _leading_capitals(words: Sequence[str]) -> int:
    """How many words open the name in capitals, which marks the family name. 0 if all do, or if they are initials."""
    count = next((index for index, word in enumerate(words) if not word.isupper()), 0)
    return count if any(len(word) > 2 for word in words[:count]) else 0


def _variants(name: Name, is_given_name: Callable[[str], bool]) -> Iterator[tuple[tuple[str, ...], Kind]]:
    words = name.words
    yield words, Kind.FULL if len(words) > 1 else Kind.SURNAME
    if name.is_office or all(len(word) == 1 for word in words):  # a name in ideographs has one form
        return
    for cut in range(1, len(words)):
        yield words[cut:] + words[:cut], Kind.INVERTED
        yield words[cut:], Kind.SURNAME
        if cut < len(words) - 1:
            yield (words[0], *words[cut + 1 :]), Kind.SHORT
            if len(words[cut]) > 2 and not is_given_name(words[cut]):
                yield words[: cut + 1], Kind.SHORT
                yield words[cut : cut + 1], Kind.SURNAME


def _strongest(words: tuple[str, ...], rivals: Iterable[Form]) -> Form:
    """A whole name beats a part of another, and a member's beats a former member's. Any other contest is nobody's."""
    rivals = sorted(rivals, key=lambda form: form.kind)
    if whole := [form for form in rivals if form.name.words == words and len(words) > 1]:
        rivals = [form for form in whole if form.member != NOBODY] or whole
    return rivals[0] if len({form.member for form in rivals}) == 1 else rivals[0]._replace(member=NOBODY)
