"""A document's text as HTML: cut into parts and paragraphs, with a passage and a search's words marked."""

import re
from collections.abc import Sequence
from itertools import pairwise

from markupsafe import Markup

from streamfilter.delivery.rendering import highlight
from streamfilter.inbox.search import SHORTEST_PREFIX, fold_chunk
from streamfilter.inbox.text_search import marked_words

PART_CHARACTERS = 40_000
_SNIPPET_WORDS, _LEAD_WORDS, _SNIPPET_CHARACTERS = 45, 12, 400
Span = tuple[int, int]


def parts(text: str) -> list[Span]:
    """Where each part of a long text starts and ends. A part ends with a line or, failing that, a word."""
    cuts = [0]
    while len(text) - cuts[-1] > PART_CHARACTERS:
        earliest, latest = cuts[-1] + PART_CHARACTERS // 2, cuts[-1] + PART_CHARACTERS
        cuts.append(text.rfind("\n", earliest, latest) + 1 or text.rfind(" ", earliest, latest) + 1 or latest)
    return list(pairwise([*cuts, len(text)]))


def locate(text: str, passage: str | None) -> Span | None:
    """Where a notification's passage stands in the text, whatever its white space."""
    words = (passage or "").strip("…").split()[:200]
    found = re.search(r"\s+".join(map(re.escape, words)), text) if words else None
    return found.span() if found else None


def first_match(text: str, query: str) -> int:
    """Where a search's longest word first stands as it was typed, whatever its case. Otherwise 0."""
    word = max(re.findall(r"[^\W\d]+|\d+", query), key=len, default="")
    return found.start() if (found := re.search(rf"(?i)\b{re.escape(word)}", text)) else 0


def paragraphs(text: str, part: Span, passage: Span | None, terms: Sequence[str], query: str) -> list[Markup]:
    """The lines of one part. What lies in the passage is in a `span` of that class, and the first has its id."""
    first, last = passage or (0, 0)
    lines = []
    for line in re.compile(r"\S[^\n]*").finditer(text, *part):
        start, end = line.span()
        if first >= end or last <= start:
            lines.append(highlight(line[0], terms, query))
            continue
        cuts = start, max(first, start), min(last, end), end
        before, inside, after = (highlight(text[a:b], terms, query) for a, b in pairwise(cuts))
        anchor = ' id="passage"' * (first >= start)
        lines.append(Markup(f'{before}<span class="passage"{anchor}>{inside}</span>{after}'))
    return lines


def snippet(opening: str, title: str | None, query: str) -> Markup:
    """A few lines of a text for a list: around the first word that the search matches, or else from the start."""
    words, at = opening.lstrip().removeprefix(title or "").split(), 0
    terms = marked_words(query)
    if starts := tuple(term for term in terms if len(term) >= SHORTEST_PREFIX) or tuple(terms):
        at = next((n for n, word in enumerate(words) if fold_chunk(word).startswith(starts)), 0)
    at = max(at - _LEAD_WORDS, 0)
    shown = " ".join(words[at : at + _SNIPPET_WORDS])
    cut = len(words) > at + _SNIPPET_WORDS or len(shown) > _SNIPPET_CHARACTERS
    return highlight("…" * bool(at) + shown[:_SNIPPET_CHARACTERS] + "…" * cut, (), query)
