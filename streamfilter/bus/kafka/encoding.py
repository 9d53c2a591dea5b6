"""Encodes messages as Kafka's record batches."""

import struct
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from crc32c import crc32c
from kafka.record.util import encode_varint

_BATCH_BYTES = 1_000_000  # within Kafka's default limit; a larger message travels alone


def encode_records(
    pairs: Iterable[tuple[bytes | None, bytes | None]],
    headers: Sequence[tuple[bytes, bytes]] = (),
    limit: int = _BATCH_BYTES,
) -> Iterator[list[bytes]]:
    """Encode keys and values, in one list for each batch. kafka-python's builder gives the same bytes, slower."""
    records: list[bytes] = []
    size, limit = 0, min(limit, _BATCH_BYTES)
    ending = _varint(len(headers)) + b"".join(_varint(len(part)) + part for header in headers for part in header)
    for key, value in pairs:
        key_size, value_size = -1 if key is None else len(key), -1 if value is None else len(value)
        if records and size + key_size + value_size > limit:
            yield records
            records, size = [], 0
        # No attributes, the batch's own time, the place in the batch, the key, the value and the headers.
        parts = b"\0\0", _varint(len(records)), _varint(key_size), key or b"", _varint(value_size), value or b"", ending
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


def record_count(batch: bytes) -> int:
    return int.from_bytes(batch[57:61])


@lru_cache(2**14)
def _varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)
