"""Running headers and footers, and page numbers.

Such a line is set apart at the top or the bottom of its page, and comes again within two pages, unchanged but for a
number that follows the page's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from streamfilter.ingest.pdf.pages import Line, Page

_MARGIN = 0.15
"""Of the page's height."""
_MOST_LINES = 8
_PAGE_NUMBER = re.compile(
    r"[-–—\[( ]*(?:(?:page|p[aá]g(?:ina)?\.?|seite) )?\d{1,3}(?: ?(?:of|de|von|sur|/) ?\d+)?[-–—\]) ]*", re.I
)


def without_running_lines(pages: list[Page], body_size: float) -> tuple[list[Page], list[Line]]:
    """The pages without their running lines, and those that the first page had."""
    unwanted: set[int] = set()
    seen: defaultdict[tuple[object, ...], list[tuple[int, Line]]] = defaultdict(list)
    for number, page in enumerate(pages):
        for line, from_edge in _in_margins(page, body_size):
            if _PAGE_NUMBER.fullmatch(line.text):
                unwanted.add(id(line))
            for key in _keys(line, number, counted=line.size <= body_size * 1.1):
                for other_number, other in seen[key, from_edge > 0][-2 * _MOST_LINES :]:
                    if 0 < number - other_number <= 2 and _alike(line, other, page, pages[other_number]):
                        unwanted.update((id(line), id(other)))
                seen[key, from_edge > 0].append((number, line))
    kept = [Page([line for line in page.lines if id(line) not in unwanted], page.height) for page in pages]
    if not any(page.lines for page in kept):
        return pages, []
    return kept, [line for line in pages[0].lines if id(line) in unwanted]


def _alike(line: Line, other: Line, page: Page, other_page: Page) -> bool:
    shift = min(abs(line.y - other.y), abs((page.height - line.y) - (other_page.height - other.y)))
    return shift <= 8 and abs(line.size - other.size) <= 0.15 * line.size


def _keys(line: Line, page_number: int, *, counted: bool) -> Iterator[tuple[str, int | None]]:
    """The text, and the text without each of its numbers, with that number's distance from the page's."""
    text = line.text[:300]
    yield text, None
    for number in islice(re.finditer(r"[0-9]{1,6}", text), 12 if counted else 0):
        yield " ".join(f"{text[: number.start()]} {text[number.end() :]}".split()), int(number[0]) - page_number


def _in_margins(page: Page, body_size: float) -> Iterator[tuple[Line, int]]:
    """The outermost lines that a gap or smaller type sets apart, with 1 for the top and -1 for the bottom."""
    for direction in (1, -1):
        ordered = sorted(page.lines, key=lambda line: line.y * direction)[: _MOST_LINES + 1]
        count = 0
        for index, line in enumerate(ordered[:_MOST_LINES]):
            if (line.y if direction > 0 else page.height - line.y) > page.height * _MARGIN:
                break
            gap = abs(ordered[index + 1].y - line.y) if index + 1 < len(ordered) else page.height
            if gap > 1.6 * max(line.size, body_size) or (count == index and line.size < body_size * 0.9):
                count = index + 1
        yield from ((line, direction) for line in ordered[:count])
