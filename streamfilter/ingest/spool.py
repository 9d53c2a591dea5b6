"""Rows put aside in a private temporary file, so that memory stays flat while they wait."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice

from streamfilter.ingest.context import Row
from streamfilter.ingest.limits import MB

_BATCH = 32
"""Rows pickled together store their keys, date and title once."""


class Spool(AbstractContextManager["Spool"]):
    """A temporary file of rows. Nothing but this process ever touches the pickles."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MB, buffering=MB // 4)  # noqa: SIM115
        self._size, self._at_end = 0, True

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, rows: Iterable[Row]) -> range:
        """Append rows, and return the span of the file that holds them."""
        start, remaining = self._size, iter(rows)
        while batch := list(islice(remaining, _BATCH)):
            if not self._at_end:  # a seek empties the buffer, even one that goes nowhere
                self._file.seek(self._size)
                self._at_end = True
            self._size += self._file.write(pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))
        return range(start, self._size)

    def read(self, span: range) -> Iterator[Row]:
        self._file.seek(span.start)
        self._at_end = False
        while self._file.tell() < span.stop:
            yield from pickle.load(self._file)
