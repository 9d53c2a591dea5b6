"""Encodes and decodes Kafka's record batches."""

import struct
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from crc32c import crc32c
from kafka.errors import CorruptRecordError
from kafka.record import MemoryRecords
from kafka.record.util import encode_varint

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


def encode_records(pairs: Iterable[tuple[bytes | None, bytes | None]]) -> Iterator[list[bytes]]:
    """Encode keys and values, in one list for each batch. kafka-python's builder gives the same bytes, slower."""
    records: list[bytes] = []
    size = 0
    for key, value in pairs:
        key_size, value_size = -1 if key is None else len(key), -1 if value is None else len(value)
        if records and size + key_size + value_size > _BATCH_BYTES:
            yield records
            records, size = [], 0
        # No attributes, the batch's own time, the place in the batch, the key, the value and no headers.
        parts = b"\0\0", _varint(len(records)), _varint(key_size), key or b"", _varint(value_size), value or b"", b"\0"
        body = b"".join(parts)
        records.append(record := _varint(len(body)) + body)
        size += len(record)
    if records:
        yield records


def record_batch(
    records: list[bytes], producer_id: int, producer_epoch: int, sequence: int, transactional: bool
) -> bytes:
    """A batch in Kafka's message format 2."""
    now, count = int(time.time() * 1000), len(records)
    header = struct.pack(
        ">hiqqqhii", transactional << 4, count - 1, now, now, producer_id, producer_epoch, sequence, count
    )
    checked = b"".join([header, *records])
    return struct.pack(">qiibI", 0, len(checked) + 9, 0, 2, crc32c(checked)) + checked


@lru_cache(2**14)
def _varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)
