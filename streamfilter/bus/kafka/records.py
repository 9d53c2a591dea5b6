"""Between Kafka's record batches and our messages."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from kafka.errors import CorruptRecordError
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder

from streamfilter.bus.interface import Message
from streamfilter.bus.messages import decode_key

_BATCH_BYTES = 1_000_000  # within Kafka's default limit; a larger message travels alone


def committed_messages(topic: str, fetched: Any, start: int) -> tuple[list[Message], int]:
    """What one partition of a fetch holds from `start` on, less aborted transactions; and where to fetch next."""
    partition, position = fetched.partition_index, start
    aborted = sorted(((txn.first_offset, txn.producer_id) for txn in fetched.aborted_transactions or ()), reverse=True)
    aborting = set()
    messages: list[Message] = []
    for batch in MemoryRecords(fetched.records or b""):
        if not batch.validate_crc():
            raise CorruptRecordError(f"wrong checksum in partition {partition} at offset {batch.base_offset}")
        while aborted and aborted[-1][0] <= batch.last_offset:
            aborting.add(aborted.pop()[1])
        if batch.is_control_batch:
            if any(marker.abort for marker in batch):
                aborting.discard(batch.producer_id)
        elif not (batch.is_transactional and batch.producer_id in aborting):
            messages += [
                Message(topic, partition, record.offset, decode_key(record.key), record.value, record.timestamp / 1000)
                for record in batch
                if record.offset >= start
            ]
        position = max(position, batch.next_offset)
    return messages, position


def record_batches(pairs: Iterable[tuple[bytes | None, bytes | None]]) -> Iterator[tuple[Any, int]]:
    """Builders that still lack their producer's state, each with its number of records."""
    now = int(time.time() * 1000)
    builder, count = _builder(), 0
    for key, value in pairs:
        if builder.append(count, now, key, value, ()) is None:
            yield builder, count
            builder, count = _builder(), 0
            builder.append(count, now, key, value, ())
        count += 1
    if count:
        yield builder, count


def _builder() -> Any:
    return DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, _BATCH_BYTES)
