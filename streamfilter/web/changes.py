"""What an amendment changed, sentence by sentence and then word by word, at a bounded cost."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup, escape

MAX_SHOWN = 30
"""Changed places. The rest are counted."""
_SENTENCE_END = re.compile(r"(?<=[.;:!?])\s+|(?<=[。；])|\n")
_MOST_WORDS = 300
"""Comparing words takes up to the square of their number. A longer stretch is shown as replaced whole."""
_CONTEXT_WORDS, _SHOWN_WORDS = 12, 200


class Changes(NamedTuple):
    """Each changed place as HTML with `del` and `ins`, and how many more there are."""

    shown: list[Markup]
    more: int


def changes(before: str, after: str) -> Changes:
    """The places where two texts differ in more than white space."""
    old, new = (
        [" ".join(words) for sentence in _SENTENCE_END.split(text) if (words := sentence.split())]
        for text in (before, after)
    )
    places = [(" ".join(old[a:b]).split(), " ".join(new[c:d]).split()) for a, b, c, d in _between_anchors(old, new)]
    places = [(was, now) for was, now in places if was != now]
    return Changes([_marked(*place) for place in places[:MAX_SHOWN]], max(len(places) - MAX_SHOWN, 0))


def _between_anchors(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """The stretches between the sentences that occur once in each text and keep their order, as in a patience diff.

    difflib would take the square of a long bill's length.
    """
    in_old, in_new, place = Counter(old), Counter(new), {sentence: n for n, sentence in enumerate(new)}
    ends: list[int] = []  # for each length of a rising run of places, the lowest place at which one ends
    ranked = []
    for a, sentence in enumerate(old):
        if in_old[sentence] == in_new[sentence] == 1:
            length = bisect(ends, place[sentence])
            ends[length : length + 1] = [place[sentence]]
            ranked.append((length, a, place[sentence]))
    anchors, wanted = [(len(old), len(new))], len(ends) - 1
    for length, a, c in reversed(ranked):
        if length == wanted:
            anchors.append((a, c))
            wanted -= 1
    for (a, c), (b, d) in pairwise([(-1, -1), *reversed(anchors)]):
        if old[a + 1 : b] != new[c + 1 : d]:
            yield a + 1, b, c + 1, d


def _spans(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """The start and end, in `old` and in `new`, of each stretch that differs."""
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[-1 - n] != new[-1 - n]), shorter - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_WORDS:
        return [(head, head + len(old), head, head + len(new))]
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(head + a, head + b, head + c, head + d) for step, a, b, c, d in steps if step != "equal"]


def _marked(old: list[str], new: list[str]) -> Markup:
    pieces, done = [], 0
    for a, b, c, d in _spans(old, new):
        pieces.append(_shortened(new[done:c], _CONTEXT_WORDS))
        for tag, words in (("del", old[a:b]), ("ins", new[c:d])):
            if words:
                pieces.append(Markup(f"<{tag}>{_shortened(words, _SHOWN_WORDS)}</{tag}>"))
        done = d
    return Markup(" ").join(filter(None, [*pieces, _shortened(new[done:], _CONTEXT_WORDS)]))


def _shortened(words: list[str], each_end: int) -> Markup:
    kept = words if len(words) <= 2 * each_end else [*words[:each_end], "…", *words[-each_end:]]
    return escape(" ".join(kept))
