"""Decodes fetched record batches into messages. Nothing that a batch holds can stop its partition.

kafka-python's decoder raises on a header key that is not UTF-8, and decompresses a batch whole, however large.
"""

import gzip
import io
import logging
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import lz4.frame
import snappy
import zstandard
from crc32c import crc32c
from kafka.codec import snappy_decode
from kafka.errors import RetriableError
from kafka.record.util import decode_varint

from streamfilter.bus.interface import Message
from streamfilter.bus.kafka.client import Checkpoint
from streamfilter.bus.messages import MAX_MESSAGE_BYTES, decode_key

log = logging.getLogger(__name__)

_DECODED_BYTES = 64 * 2**20
"""One fetch gives about this much at most, however well it was compressed. The rest is fetched again."""
_RECORD_BYTES = MAX_MESSAGE_BYTES + 2**20  # with its headers
_HEADER = struct.Struct(">qiibIhiqqqhii")
_LENGTH_END, _CHECKSUM_END = 12, 21
_CODEC, _APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_DECOMPRESSORS: dict[int, Callable[[memoryview], Any]] = {
    0: io.BytesIO,
    1: lambda data: gzip.GzipFile(fileobj=io.BytesIO(data)),
    2: lambda data: io.BytesIO(snappy_decode(data)),  # the format cannot expand more than 22 times
    3: lambda data: lz4.frame.open(io.BytesIO(data)),
    4: lambda data: io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)),
}
_MALFORMED = (
    *(ValueError, IndexError, EOFError, struct.error),
    *(OSError, zlib.error, snappy.UncompressError, RuntimeError, zstandard.ZstdError),  # from the decompressors
)


class ChecksumError(RetriableError):  # type: ignore[misc]
    """A batch arrived damaged. The fault may be the network's."""


class _Batch(NamedTuple):
    """A record batch in Kafka's message format 2: the fields of its header, and all its bytes."""

    base_offset: int
    length: int
    leader_epoch: int
    magic: int
    checksum: int
    attributes: int
    last_offset_delta: int
    first_timestamp: int
    max_timestamp: int
    producer_id: int
    producer_epoch: int
    base_sequence: int
    records: int
    data: memoryview


def committed_messages(
    topic: str, fetched: Any, start: Checkpoint, *, skip_damaged: bool = False
) -> tuple[list[Message], Checkpoint]:
    """What one partition of a fetch holds from `start` on, less aborted transactions; and where to fetch next.

    The messages are all of one leader epoch. A wrong checksum raises `ChecksumError`, unless `skip_damaged`.
    """
    partition, position = fetched.partition_index, start
    aborted = sorted(((txn.first_offset, txn.producer_id) for txn in fetched.aborted_transactions or ()), reverse=True)
    aborting = set()
    messages: list[Message] = []
    size = 0
    batches = list(_batches(memoryview(fetched.records or b"")))
    for number, batch in enumerate(batches, 1):
        end, epoch = batch.base_offset + batch.last_offset_delta + 1, batch.leader_epoch
        sound = batch.magic == 2 and crc32c(batch.data[_CHECKSUM_END:]) == batch.checksum
        if position != start and (not sound or epoch != position.epoch):
            break
        if not sound:
            if not skip_damaged:
                raise ChecksumError(f"wrong checksum in partition {partition} at offset {batch.base_offset}")
            # Its header may be damaged too.
            following = batches[number].base_offset if number < len(batches) else fetched.high_watermark
            end, epoch = max(min(end, following), start.offset + 1), start.epoch
        while aborted and aborted[-1][0] < end:
            aborting.add(aborted.pop()[1])
        if batch.attributes & _CONTROL:
            aborting.discard(batch.producer_id)
        elif not (batch.attributes & _TRANSACTIONAL and batch.producer_id in aborting):
            for message in _messages(topic, partition, batch, range(max(batch.base_offset, start.offset), end), sound):
                messages.append(message)
                if (size := size + len(message.value or b"") + len(message.key or "") + 200) > _DECODED_BYTES:
                    return messages, Checkpoint(message.offset + 1, epoch)
        if end > position.offset:
            position = Checkpoint(end, epoch)
    return messages, position


def _batches(data: memoryview) -> Iterator[_Batch]:
    """The whole batches. The broker may cut the last one short."""
    while len(data) >= _HEADER.size:
        header = _HEADER.unpack_from(data)
        if (size := max(_HEADER.size, _LENGTH_END + header[1])) > len(data):
            return
        yield _Batch._make((*header, data[:size]))
        data = data[size:]


def _messages(topic: str, partition: int, batch: _Batch, wanted: range, sound: bool) -> Iterator[Message]:
    """A batch's messages at these offsets. Each that cannot be read is given with its `error`."""
    done = wanted.start
    try:
        if not sound:
            raise ValueError("its checksum is wrong")
        if (codec := batch.attributes & _CODEC) not in _DECOMPRESSORS:
            raise ValueError(f"its compression, number {codec}, is unknown")
        stream = _DECOMPRESSORS[codec](batch.data[_HEADER.size :])
        previous = batch.base_offset - 1
        for left in reversed(range(batch.records)):
            message = _read_record(topic, partition, batch, stream)
            if not previous < message.offset < wanted.stop - left:  # only compaction leaves gaps
                raise ValueError("its offsets are out of order")
            if (previous := message.offset) >= done:
                done = message.offset + 1
                yield message
    except _MALFORMED as error:
        reason = f"the Kafka record batch that holds it is damaged: {error}"
        log.error("%s, partition %d, offsets %d to %d: %s", topic, partition, done, wanted.stop - 1, reason)
        for offset in range(done, wanted.stop):
            yield Message(topic, partition, offset, None, b"", batch.max_timestamp / 1000, reason)


def _read_record(topic: str, partition: int, batch: _Batch, stream: Any) -> Message:
    """The next record of a batch's decompressed stream. Its headers are passed over."""
    prefix = stream.read(1)
    while prefix[-1] & 0x80 and len(prefix) < 5:
        prefix += stream.read(1) or b"\0"
    if (length := decode_varint(prefix)[0]) < 0:
        raise ValueError("a record has a negative length")
    record = stream.read(min(length, _RECORD_BYTES))
    unread = length - len(record)
    while unread:
        if not (skipped := len(stream.read(min(unread, 2**20)))):
            raise ValueError("a record is cut short")
        unread -= skipped
    time_delta, at = decode_varint(record, 1)
    offset_delta, at = decode_varint(record, at)
    milliseconds = batch.max_timestamp if batch.attributes & _APPEND_TIME else batch.first_timestamp + time_delta
    key_size, at = decode_varint(record, at)
    key = value = error = None
    if 0 <= key_size <= MAX_MESSAGE_BYTES:
        key = decode_key(record[at : (at := at + key_size)])
    value_size, at = decode_varint(record, at) if key_size <= MAX_MESSAGE_BYTES else (0, at)
    if key_size + value_size > MAX_MESSAGE_BYTES and length > _RECORD_BYTES:
        value, error = b"", f"the message has {length:,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}"
    elif value_size >= 0 and len(value := record[at : at + value_size]) < value_size:
        raise ValueError("a value is cut short")
    return Message(topic, partition, batch.base_offset + offset_delta, key, value, milliseconds / 1000, error)
