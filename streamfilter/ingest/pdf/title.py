"""A PDF's title, from the sizes of type on its first page."""

import re

from streamfilter.ingest.front_matter import first_heading, is_letterhead
from streamfilter.ingest.pdf.hyphenation import with_whole_words
from streamfilter.ingest.pdf.pages import Line
from streamfilter.ingest.strings import slug

_LARGER, _SAME_SIZE = 1.15, 0.1
_OPENING_LINES, _MOST_LINES = 25, 5


def title_of(page: list[Line], running: list[Line], body_size: float, stated: str) -> str | None:
    """The stated title, else the largest heading, else the first line that is not small print."""
    # The stated title is often a file name or a template's, so it counts only if the page shows it.
    shown = slug(" ".join(line.text for line in page)[:2000])
    if 8 < len(stated) < 1000 and slug(stated) in shown and not is_letterhead(stated):
        return stated
    opening = sorted(page, key=lambda line: line.y)[:_OPENING_LINES]
    # On a cover, the title itself may be most of the text.
    usual = min(body_size, sorted(line.size for line in opening)[(len(opening) - 1) // 2]) if opening else body_size
    for lines in (opening, running):
        for size, heading in _headings(lines):
            if size >= usual * _LARGER and _names_a_subject(heading):
                return heading
    return first_heading([line.text for line in page if line.size >= usual * 0.85])


def _headings(lines: list[Line]) -> list[tuple[float, str]]:
    """The runs of close lines in one size, largest first."""
    runs: list[list[Line]] = []
    for line in lines:
        last = runs[-1][-1] if runs else None
        if last and abs(line.size / (last.size or 1) - 1) <= _SAME_SIZE and line.y - last.y <= 1.6 * line.size:
            runs[-1].append(line)
        else:
            runs.append([line])
    found = [
        (run[0].size, " ".join(with_whole_words([line.text for line in run])))
        for run in runs
        if len(run) <= _MOST_LINES
    ]
    return sorted(found, key=lambda heading: -round(heading[0]))


def _names_a_subject(heading: str) -> bool:
    """False for a letterhead, and for a date, a number or a dropped capital that stands alone."""
    return bool(re.search(r"[^\W\d_]{2}", heading) and first_heading([heading.rstrip("."), "A"])) and not is_letterhead(
        heading
    )
