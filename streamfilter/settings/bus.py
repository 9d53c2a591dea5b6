"""Which bus to use, and how to reach it."""

from streamfilter.settings.base import CommonSettings


class BusSettings(CommonSettings):
    """Which bus to use, and how to reach it."""

    kafka: str | None = None
    """Kafka brokers, as `HOST:PORT[,HOST:PORT]`. Without it, the embedded bus is used."""
    topic_prefix: str = "streamfilter."
    """Starts the name of every topic and consumer group."""
