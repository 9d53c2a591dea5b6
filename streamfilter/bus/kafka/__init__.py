"""The Kafka bus, on kafka-python.

The library supplies connections, TLS and SASL, the wire protocol, record batches and group membership. Its
`KafkaProducer` can lose a transaction without saying so (see tests/bus/test_client_defects.py), so the few requests
of a transaction are sent from `writer.py`. Fetches are sent from `fetcher.py`, on the caller's thread, where they
never compete with scoring for the interpreter lock.
"""

from streamfilter.bus.kafka.bus import KafkaBus

__all__ = ["KafkaBus"]
