"""Messages that could not be used: setting them aside, and reading them back."""

from collections.abc import Iterator
from contextlib import suppress

from streamfilter.bus import Bus, Message, Outgoing, Topics
from streamfilter.errors import RecordError
from streamfilter.events import DeadLetter

EXCERPT_BYTES = 1000
_KEY_CHARACTERS = 512


def dead_letter(topics: Topics, message: Message, reason: object) -> Outgoing:
    """The dead letter for an unusable message. It is small, however large the message."""
    letter = DeadLetter(
        reason=message.error or str(reason),
        topic=message.topic,
        partition=message.partition,
        offset=message.offset,
        key=message.key and message.key[:_KEY_CHARACTERS],
        excerpt=(message.value or b"")[:EXCERPT_BYTES].decode(errors="replace"),
    )
    return Outgoing(topics.dead_letters, letter.key, letter.dump())


def read_dead_letters(bus: Bus, since: float | None = None) -> Iterator[tuple[float, DeadLetter]]:
    """Each dead letter, with the time at which it was set aside."""
    with bus.reader(bus.topics.dead_letters, since=since) as reader:
        for message in reader.drain():
            with suppress(RecordError):  # not ours: someone else wrote to the topic
                yield message.timestamp, DeadLetter.parse(message.value)


def position(source: DeadLetter | Message) -> str:
    """Where the message is, as people name it on the command line."""
    return f"{source.topic}:{source.partition}:{source.offset}"
