"""The limits and the encoding that both buses apply to messages."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from streamfilter.batching import batched
from streamfilter.bus.interface import Message, Outgoing
from streamfilter.bus.topics import Topics
from streamfilter.errors import BusError
from streamfilter.events.base import MAX_RECORD_BYTES

MAX_MESSAGE_BYTES = MAX_RECORD_BYTES + 4 * 2**20
"""Above the limit for a record, so that one which is too large still reaches the filter and gets a dead letter."""
SURELY_SMALL = 2**14
"""No broker refuses a message of this many bytes."""
BATCH_BYTES = 8 * 2**20
BATCH_MESSAGES = 4000

Encoded = tuple[str, bytes | None, bytes | None]
"""Topic, key and value."""
_Any = TypeVar("_Any", bound=Encoded | Outgoing | Message)


def decode_key(key: bytes | None) -> str | None:
    """A key as text. Bytes that are not UTF-8, which another producer may send, are escaped."""
    return None if key is None else key.decode(errors="backslashreplace")


def encode(
    messages: Iterable[Outgoing], topics: Topics, limit: Callable[[str], int] = lambda _: MAX_MESSAGE_BYTES
) -> Iterator[Encoded]:
    """Encode the keys. Raises `BusError` for a message that Kafka would refuse, or that is over its topic's `limit`."""
    for topic, key, value in messages:
        if key is None and topics.policy(topic).compacted:
            raise BusError(f"a message for {topic} needs a key, because the topic is compacted")
        encoded = None if key is None else key.encode("utf-8", "backslashreplace")
        if (size := len(encoded or b"") + len(value or b"")) > SURELY_SMALL and size > limit(topic):
            raise BusError(f"a message for {topic} has {size:,} bytes, and the limit is {limit(topic):,}")
        yield topic, encoded, value


def batches(messages: Iterable[_Any]) -> Iterator[list[_Any]]:
    """Cut a stream of messages into the batches that a bus takes at once."""
    return batched(messages, _value_bytes, BATCH_BYTES, BATCH_MESSAGES)


def _value_bytes(message: Encoded | Outgoing | Message) -> int:
    return len((message.value if isinstance(message, Message) else message[2]) or b"")
