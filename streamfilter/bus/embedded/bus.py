"""The bus interface over the embedded log."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from streamfilter.bus.embedded.database import Database
from streamfilter.bus.embedded.log import Log
from streamfilter.bus.embedded.worker import EmbeddedWorker
from streamfilter.bus.interface import Message, Outgoing, Positions, Reader, Worker
from streamfilter.bus.messages import MAX_MESSAGE_BYTES, batches, encode
from streamfilter.bus.topics import Topics


class EmbeddedBus:
    """A `Bus` in one SQLite file."""

    def __init__(self, path: Path, topics: Topics, clock: Callable[[], float] = time.time) -> None:
        self.topics = topics
        self._log = Log(Database(path), topics, clock)
        self._log.clean_if_due()

    def publish(self, messages: Iterable[Outgoing]) -> None:
        self._log.clean_if_due()
        for batch in batches(encode(messages, self.topics)):
            with self._log.database.writing() as transaction:
                self._log.append(transaction, batch)
            self._log.signal.announce()

    def has_topic(self, topic: str) -> bool:
        return True

    def max_message_bytes(self, topic: str) -> int:
        return MAX_MESSAGE_BYTES

    def reader(
        self, topic: str, *, start: Positions | None = None, since: float | None = None
    ) -> AbstractContextManager[Reader]:
        if start and 0 in start:
            # A position past the end belongs to an earlier log that has been replaced.
            position = start[0] if start[0] <= self._log.bounds(topic)[1] else 0
        else:
            position = 0 if since is None else self._log.offset_at(topic, since)
        return nullcontext(EmbeddedReader(self._log, topic, position))

    def worker(self, topic: str, *, group: str, instance: str) -> AbstractContextManager[Worker]:
        return closing(EmbeddedWorker(self._log, topic, group, instance))

    def fetch(self, topic: str, partition: int, offset: int) -> Message | None:
        return next(iter(self._log.read(topic, offset, offset + 1)), None) if partition == 0 else None

    def bounds(self, topic: str) -> Mapping[int, tuple[int, int]]:
        return {0: self._log.bounds(topic)}

    def group_lag(self, topic: str, group: str) -> Mapping[int, int]:
        return {0: self._log.lag(topic, self._log.committed(topic, group) or 0)}

    def group_positions(self, topic: str, group: str) -> Positions | None:
        offset = self._log.committed(topic, group)
        return None if offset is None else {0: offset}

    def close(self) -> None:
        self._log.signal.close()
        self._log.database.close()


class EmbeddedReader:
    """A `Reader` of one topic of the embedded log."""

    def __init__(self, log: Log, topic: str, position: int) -> None:
        self._log, self._topic, self._position = log, topic, position

    def poll(self, timeout: float) -> list[Message]:
        self._log.clean_if_due()
        _, end = self._log.bounds(self._topic)
        messages = self._log.signal.wait(lambda: self._log.read(self._topic, self._position), timeout)
        # With nothing to read, whatever lay before the end has been compacted away.
        self._position = messages[-1].offset + 1 if messages else max(self._position, end)
        return messages

    def drain(self) -> Iterator[Message]:
        _, end = self._log.bounds(self._topic)
        while messages := self._log.read(self._topic, self._position, end):
            for message in messages:
                self._position = message.offset + 1
                yield message
        self._position = max(self._position, end)

    def positions(self) -> Positions:
        return {0: self._position}

    def lag(self) -> Mapping[int, int]:
        return {0: self._log.lag(self._topic, self._position)}
