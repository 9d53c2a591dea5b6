"""Topics of messages, on Apache Kafka or in an embedded log."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from streamfilter.bus.interface import Bus, Message, Outgoing, Positions, Reader, Worker
from streamfilter.bus.topics import Topics
from streamfilter.settings.bus import BusSettings

__all__ = ["Bus", "Message", "Outgoing", "Positions", "Reader", "Topics", "Worker", "open_bus"]


@contextmanager
def open_bus(settings: BusSettings) -> Iterator[Bus]:
    """Connect to the bus that the settings name, create its missing topics and check the others."""
    topics = Topics.named(settings.topic_prefix, settings.member_topic)
    if settings.kafka:
        from streamfilter.bus.kafka.bus import KafkaBus

        with closing(KafkaBus(settings, topics)) as kafka:
            yield kafka
    else:
        from streamfilter.bus.embedded import EmbeddedBus

        with closing(EmbeddedBus(settings.data_dir / "bus.sqlite", topics)) as embedded:
            yield embedded
