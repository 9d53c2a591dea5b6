"""A printed page as lines of text with their positions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

_NUMBER_AT_AN_END = re.compile(r"(?:([0-9]{1,4})\s+)?(.+?)(?:(?<=\S)\s+([0-9]{1,4}))?", re.DOTALL)


@dataclass(slots=True)
class Line:
    """A line of print, or a part of one. Lengths are in points, along and across the direction of writing."""

    text: str
    left: float
    right: float
    y: float
    """Of the baseline, from the top of the page."""
    size: float
    continues: bool = False
    """It is the rest of the line before it. A number at either end of a line is a part of its own."""


class Page(NamedTuple):
    lines: list[Line]
    height: float

    @property
    def characters(self) -> int:
        return sum(len(line.text) for line in self.lines)


class Picture(NamedTuple):
    """A page in shades of grey."""

    pgm: bytes
    dots_per_point: float
    size: tuple[float, float]
    """The width and the height, in points."""


def parts_of(line: str) -> Iterator[tuple[int, int]]:
    """The start and the end of a leading number, of the words, and of a trailing number."""
    start = len(line) - len(line.lstrip())
    if found := _NUMBER_AT_AN_END.fullmatch(line, start, len(line.rstrip())):
        yield from (found.span(group) for group in (1, 2, 3) if found[group])


def body_size(lines: Iterable[Line]) -> float:
    """The size of most of the text."""
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size * 2) / 2] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=0.0)
