"""Saves and restores the topics that nothing else can rebuild. A backup of one kind of bus restores into the other.

The file is gzipped JSON Lines: a header that names the format, then `[topic, key, value]` for each record.
"""

import gzip
import json
import os
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from streamfilter.bus import Bus, Outgoing
from streamfilter.errors import StreamfilterError
from streamfilter.ops.erasure import is_about

FORMAT = 2
"""Format 1 is the same without the authored and withdrawals topics."""
_HEADER = "streamfilter-backup"
_TOPICS = ("members", "interventions", "feedback", "authored", "withdrawals")
"""The roster goes first, so that nothing is learnt from someone whom it says was erased."""


def save(bus: Bus, path: Path) -> Counter[str]:
    """Write each key's latest record, and return their number for each topic. A failure leaves an older file whole."""
    saved = Counter(dict.fromkeys(_TOPICS, 0))
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        partial = Path(folder, path.name)
        partial.touch(0o600)
        with partial.open("wb") as raw:
            with gzip.open(raw, "wt", compresslevel=1, encoding="ascii") as file:
                print(json.dumps({_HEADER: FORMAT}), file=file)
                for name in _TOPICS:
                    for key, value in _live_records(bus, getattr(bus.topics, name)):
                        print(json.dumps([name, key, value.decode(errors="surrogateescape")]), file=file)
                        saved[name] += 1
            raw.flush()
            os.fsync(raw)
        partial.replace(path)
    return saved


def restore(bus: Bus, path: Path, erased: Callable[[], Container[str]] = frozenset) -> Counter[str]:
    """Publish the records whose keys the bus does not know, and return their number for each topic.

    So a restore that was cut short can be run again, and none undoes a later correction. It leaves out those who
    were `erased`, which is called once the file has been found sound.
    """
    for _ in _read(path):
        pass  # a damaged file must be found out before any of it is published
    gone = erased()
    known = {name: _latest(bus, getattr(bus.topics, name)) for name in _TOPICS}
    restored = Counter(dict.fromkeys(_TOPICS, 0))

    def missing() -> Iterator[Outgoing]:
        for name, key, value in _read(path):
            if key not in known[name] and not (gone and is_about(gone, key, value)):
                restored[name] += 1
                yield Outgoing(getattr(bus.topics, name), key, value)

    bus.publish(missing())
    return restored


def _latest(bus: Bus, topic: str) -> dict[str | None, tuple[int, int]]:
    with bus.reader(topic) as reader:
        return {message.key: (message.partition, message.offset) for message in reader.drain()}


def _live_records(bus: Bus, topic: str) -> Iterator[tuple[str | None, bytes]]:
    """Two passes, so that memory holds only keys, and what was erased but not yet compacted stays out."""
    latest = _latest(bus, topic)
    with bus.reader(topic) as reader:
        for message in reader.drain():
            live = message.value is not None and not message.error
            if live and latest.get(message.key) == (message.partition, message.offset):
                yield message.key, message.value or b""


def _read(path: Path) -> Iterator[tuple[str, str | None, bytes]]:
    try:
        with gzip.open(path, "rt", encoding="ascii") as file:
            if (found := json.loads(file.readline(100))[_HEADER]) > FORMAT:
                raise StreamfilterError(f"{path} has format {found}, and this release reads {FORMAT}: upgrade it")
            for name, key, value in map(json.loads, file):
                yield name, key, value.encode(errors="surrogateescape")
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError):
        raise StreamfilterError(f"{path} is damaged, or was not written by `streamfilter backup`") from None
