"""The Kafka bus, on kafka-python's connections and protocol. docs/kafka.md says why it sends its own requests."""
