"""Gathering a document's text while its XML or HTML is parsed. No tree is built: it would take 30 times the file."""

import re
from collections.abc import Mapping

from streamfilter.errors import RecordError
from streamfilter.ingest.limits import bounded_lines

Attributes = Mapping[str, str]
BREAK = b"\0"
"""Ends a line. No parsed text holds it."""
_LINE = re.compile(rb"[^\0]+")


class TextCollector:
    """A target for lxml's parsers. A subclass says, in `enter` and `leave`, what its format's elements mean."""

    max_depth = 256

    def __init__(self) -> None:
        self.text = bytearray()
        """In UTF-8."""
        self.path: list[str] = []
        """The names of the open elements, without their namespaces."""
        self._skipped_depth = 0

    def enter(self, name: str, attributes: Attributes) -> bool:
        """Called before an element joins `path`. False leaves it out, and the words around it close up."""
        return True

    def leave(self, name: str) -> None:
        """Called once an element that was not left out has left `path`."""

    def characters(self, text: str) -> None:
        self.text += text.encode()

    def start(self, tag: str, attributes: Attributes) -> None:
        if len(self.path) + self._skipped_depth >= self.max_depth:
            raise RecordError(f"its elements are nested deeper than the limit of {self.max_depth:,} levels")
        if self._skipped_depth or not self.enter(name := tag.rpartition("}")[2], attributes):
            self._skipped_depth += 1
        else:
            self.path.append(name)

    def end(self, tag: str) -> None:
        if self._skipped_depth:
            self._skipped_depth -= 1
        elif self.path:
            self.leave(self.path.pop())

    def data(self, text: str) -> None:
        if not self._skipped_depth:
            self.characters(text)

    def close(self) -> None:
        """lxml requires it."""


def attribute(attributes: Attributes, name: str, default: str = "") -> str:
    """An attribute's value, in whatever namespace."""
    return next((value for key, value in attributes.items() if key.rpartition("}")[2] == name), default)


def lines_in(text: bytes | bytearray) -> list[str]:
    """Collected text as lines."""
    return bounded_lines(line[0].decode() for line in _LINE.finditer(text))
