"""Keeps a bus's readers open from one file to the next. On Kafka, opening them takes most of a small file's time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from streamfilter.bus import Bus, Positions, Reader


class KeptReaders:
    """A bus on which a reader that starts where the topic's last one stopped is that same reader. Thread-safe."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._kept: dict[str, tuple[Reader, ExitStack]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._bus, name)

    @contextmanager
    def reader(self, topic: str, *, start: Positions | None = None, since: float | None = None) -> Iterator[Reader]:
        """One that fails is closed."""
        reader, stack = self._kept.pop(topic, (None, ExitStack()))
        with stack:
            if reader is None or reader.positions() != start:
                stack.close()
                reader = stack.enter_context(self._bus.reader(topic, start=start, since=since))
            yield reader
            kept = reader, stack.pop_all()
        if self._kept.setdefault(topic, kept) is not kept:
            kept[1].close()

    def close(self) -> None:
        """Close the readers that are not in use. Only a new reader notices that its topic was made anew."""
        with suppress(KeyError):
            while True:
                self._kept.popitem()[1][1].close()
