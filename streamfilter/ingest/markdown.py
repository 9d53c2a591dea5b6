"""Markdown as lines of text."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt

from streamfilter.ingest.limits import bounded_lines
from streamfilter.ingest.strings import each_line

_PIECE = 2**18
"""The characters parsed at once. The parser's tokens take hundreds of times the text."""
_REFERENCE = re.compile(r"^\[[^\]\n]{1,200}\]: *\S.{0,2000}", re.MULTILINE)
_FENCE = re.compile(r"^(?:```|~~~)", re.MULTILINE)


def read_markdown(text: str) -> tuple[str | None, list[str]]:
    """The first top heading, and the lines without their markup."""
    headings: list[str] = []
    lines = bounded_lines(_lines(text, headings))
    return next(iter(headings), None), lines


def _lines(text: str, headings: list[str]) -> Iterator[str]:
    parser, previous = MarkdownIt("commonmark").enable("table"), ""
    references: dict[str, Any] = {}
    if len(text) > _PIECE:  # a link may be defined in a later piece
        parser.parse("\n".join(_REFERENCE.findall(text[-_PIECE:])), references)
    for piece in _pieces(text):
        for token in parser.parse(piece, references):
            if token.type == "inline":
                parts = (part for part in token.children or () if "html" not in part.type)
                line = "".join(" " if "break" in part.type else part.content for part in parts)
                yield from each_line(line)
                if previous == "h1" and line and not headings:
                    headings.append(line)
            elif token.type in ("fence", "code_block", "html_block"):
                yield from each_line(re.sub(r"<[^<>]*>", " ", token.content))
            previous = token.tag if token.nesting > 0 else ""


def _pieces(text: str) -> Iterator[str]:
    """The text in pieces, cut between paragraphs where there are any. A block of code that is cut is opened again."""
    start, fence = 0, ""
    while len(text) - start > _PIECE:
        cuts = (text.rfind(gap, start + _PIECE // 2, start + _PIECE) for gap in ("\n\n", "\n", " "))
        end = next((cut for cut in cuts if cut > 0), start + _PIECE)
        yield (piece := fence + text[start:end])
        fences = _FENCE.findall(piece)
        start, fence = end, fences[-1] + "\n" if len(fences) % 2 else ""
    yield fence + text[start:]
