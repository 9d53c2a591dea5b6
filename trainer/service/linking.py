"""Finds the debate that a routed document later became: by id, else by reference number, else by title."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from streamfilter.text import fold
from trainer.corpus import Debate

MAX_WAIT_DAYS = 180
"""A debate with the same title after longer than this is another matter."""
_MAX_NAMESAKES = 5
"""A title or number shared by more debates is a heading, such as "Adjournment", and needs the very same date."""
_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"(?:\b[A-Z]{1,5}\.? (?=\d))?[^\W_]+(?:[-/._][^\W_]+)*")
_CALENDAR = re.compile(r"\d{4}([-/.])\d\d?(\1\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|(19|20)\d\d[-/](19|20)\d\d|[\d.]+")
_REFERENCE_TAG = re.compile(r"\s*(?:ref|reference|number)\s*:(.*)", re.IGNORECASE)


class Identifiers(NamedTuple):
    """The id, title and reference numbers by which a document or a debate is known."""

    id: str
    title: str
    """Its words, without case, accents or punctuation."""
    own: frozenset[str]
    """Reference numbers in its id and its reference tags."""
    cited: frozenset[str]
    """Reference numbers in its title, which may be another text's."""


@lru_cache(maxsize=2**17)
def identifiers(id: str, title: str | None, tags: tuple[str, ...]) -> Identifiers:
    """Extract the identifiers. Cached, since each rebuild of the corpus asks again for every debate."""
    tagged = {_plain(match[1]) for match in map(_REFERENCE_TAG.match, tags) if match}
    words = " ".join(_WORD.findall(fold(title or "")))
    return Identifiers(id, words, frozenset(tagged - {""} | _references(id)), frozenset(_references(title or "")))


def _references(text: str) -> set[str]:
    """The reference numbers in a text, such as `8-08/PNLP-000012` or `HC 1234`, but no date or bare number."""
    found = (token for token in _NUMBER.findall(text) if sum(map(str.isdigit, token)) >= 2)
    return {plain for token in found if not _CALENDAR.fullmatch(token) and len(plain := _plain(token)) >= 4}


def _plain(reference: str) -> str:
    """A reference number without its separators and leading zeros, which vary from one system to the next."""
    return "-".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", fold(reference)))


class DebateIndex:
    """Finds debates by their identifiers."""

    def __init__(self, debates: Iterable[Debate]) -> None:
        self._ids: defaultdict[str, list[Debate]] = defaultdict(list)
        self._titles: defaultdict[str, list[Debate]] = defaultdict(list)
        self._title_days: defaultdict[tuple[str, dt.date | None], list[Debate]] = defaultdict(list)
        self._numbers: defaultdict[str, list[tuple[Debate, Identifiers]]] = defaultdict(list)
        for debate in debates:
            known = identifiers(debate.id, debate.title, debate.tags)
            self._ids[debate.id].append(debate)
            if known.title:
                self._titles[known.title].append(debate)
                self._title_days[known.title, debate.date].append(debate)
            for number in known.own | known.cited:
                self._numbers[number].append((debate, known))

    def find(self, document: Identifiers, date: dt.date | None) -> Sequence[Debate]:
        """The debates on a document of this date. Where two could be meant, none."""
        if same := self._ids.get(document.id):
            return same
        numbered = {
            id(debate): debate
            for number in document.own | document.cited
            if len(holders := self._numbers.get(number, ())) <= _MAX_NAMESAKES
            for debate, known in holders
            if number in document.own or number in known.own or _alike(document.title, known.title)
        }
        if found := _first_after(list(numbered.values()), date):
            return found
        namesakes = self._titles.get(document.title, [])
        if len(namesakes) > _MAX_NAMESAKES:
            namesakes = self._title_days.get((document.title, date), [])
        return _first_after(namesakes, date)


def _alike(one: str, other: str) -> bool:
    """Whether two titles share most words. Two that only cite the same law are not about the same text."""
    first, second = set(one.split()), set(other.split())
    return len(first & second) > 0.6 * len(first | second) or first <= second or second <= first


def _first_after(debates: Sequence[Debate], date: dt.date | None) -> Sequence[Debate]:
    if date is not None:
        debates = [debate for debate in debates if not debate.date or 0 <= (debate.date - date).days <= MAX_WAIT_DAYS]
        first = min((debate.date for debate in debates if debate.date), default=None)
        debates = [debate for debate in debates if debate.date == first]
    return debates if len({debate.id for debate in debates}) == 1 else ()
