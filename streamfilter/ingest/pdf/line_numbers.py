"""The numbers that count a bill's lines in its margin.

They stand in a column that the words keep clear of, and rise by as many as there are lines between them. The numbers
of clauses, of a list or of a table's rows differ: they skip lines, or never fall in the middle of a sentence.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from streamfilter.ingest.pdf.pages import Line, Page

_SAME_ROW = 4
"""Points by which the baselines of one row may differ."""
_MOST_COLUMNS = 40
"""A page with more columns of numbers is a table."""


def without_line_numbers(pages: list[Page]) -> list[Page]:
    """The pages without their line numbers, and with the parts of each line joined again."""
    sure: list[list[Line]] = []
    likely: list[list[Line]] = []
    for page in pages:
        for numbers, is_sure in _Rows(page).counting():
            (sure if is_sure else likely).append(numbers)
    # A page may hold too little to tell, and then the other pages show where the numbers stand.
    margins = {round(numbers[-1].right) + near for numbers in sure for near in range(-8, 9)}
    sure += [numbers for numbers in likely if round(numbers[-1].right) in margins]
    unwanted = {id(number) for numbers in sure for number in numbers}
    return [Page(list(_joined(page.lines, unwanted)), page.height) for page in pages]


def _is_number(line: Line) -> bool:
    return len(line.text) <= 4 and line.text.isascii() and line.text.isdigit()


def _joined(parts: list[Line], unwanted: set[int]) -> Iterator[Line]:
    line = None
    for part in parts:
        if line and not part.continues:
            yield line
            line = None
        if id(part) in unwanted:
            continue
        if line:
            longer = max(line, part, key=lambda one: len(one.text))
            part = Line(f"{line.text} {part.text}", line.left, part.right, longer.y, longer.size)
        line = part
    if line:
        yield line


class _Rows:
    """One page's words, from top to bottom, and the numbers beside them."""

    def __init__(self, page: Page) -> None:
        self._words = sorted((line for line in page.lines if not _is_number(line)), key=lambda line: line.y)
        self._numbers = sorted(filter(_is_number, page.lines), key=lambda line: line.left)
        self._rows: list[Line] = []
        for line in self._words:
            if not self._rows or line.y - self._rows[-1].y > _SAME_ROW:
                self._rows.append(line)
            elif len(line.text) > len(self._rows[-1].text):  # and not a note in the margin
                self._rows[-1] = line
        self._heights = [row.y for row in self._rows]

    def counting(self) -> Iterator[tuple[list[Line], bool]]:
        """Each column's numbers that may count lines, and whether this page alone shows that they do."""
        columns = self._columns()
        for column in columns if len(columns) <= _MOST_COLUMNS else ():
            pairs = [pair for pair in pairwise(column) if self._in_step(*pair)]
            numbers = list({id(number): number for pair in pairs for number in pair}.values())
            by_fives = any(int(b.text) - int(a.text) > 1 for a, b in pairs)
            if by_fives or not numbers:
                numbers += [n for n in column if int(n.text) % 5 == 0 and self._row_of(n) is not None]
            if numbers and self._is_clear(numbers):
                alone = len(column) == 1 and self._counts_from_the_top(column[0])
                yield numbers, by_fives or alone or any(map(self._is_in_a_sentence, numbers))

    def _columns(self) -> list[list[Line]]:
        columns: list[list[Line]] = []
        right = float("-inf")
        for number in self._numbers:
            if number.left > right:
                columns.append([])
            columns[-1].append(number)
            right = max(right, number.right)
        return [sorted(column, key=lambda line: line.y) for column in columns]

    def _place(self, number: Line) -> int:
        return bisect_left(self._heights, number.y - _SAME_ROW)

    def _row_of(self, number: Line) -> int | None:
        row = self._place(number)
        return row if row < len(self._rows) and self._heights[row] <= number.y + _SAME_ROW else None

    def _in_step(self, upper: Line, lower: Line) -> bool:
        step, rows = int(lower.text) - int(upper.text), self._place(lower) - self._place(upper)
        if step == 1:
            return rows <= 2
        return step in (4, 5, 10) and int(lower.text) % 5 == 0 and step / 2 <= rows <= step * 2

    def _is_clear(self, numbers: list[Line]) -> bool:
        """Whether the words near these numbers keep out of their column, a few notes in the margin apart."""
        left, right = min(n.left for n in numbers), max(n.right for n in numbers)
        top, bottom = min(n.y for n in numbers) - 30, max(n.y for n in numbers) + 30
        near = [line for line in self._words if top <= line.y <= bottom]
        crossing = sum(line.left < right and line.right > left for line in near)
        if len(numbers) == 1 and any(line.left - line.size < right and line.right + line.size > left for line in near):
            return False  # it may just end the longest line
        return len(near) > 1 and crossing <= len(near) // 8

    def _counts_from_the_top(self, number: Line) -> bool:
        """Whether it is about the row's own number, and is not set as a clause's would be."""
        row = self._rows[place := self._place(number)]
        return 0 <= place + 1 - int(number.text) <= 4 and (number.left > row.right or number.size < 0.9 * row.size)

    def _is_in_a_sentence(self, number: Line) -> bool:
        if (row := self._row_of(number)) is None:
            return False
        row += number.left > self._rows[row].right  # in the right margin, it comes before the next row
        if not 0 < row < len(self._rows):
            return False
        before, after = self._rows[row - 1].text, self._rows[row].text
        return after[:1].islower() and (before[-1:] in "-\xad" or (len(before) > 30 and before[-1] not in ".;:"))
