"""Real, throw-away Apache Kafka brokers on loopback, run from their Maven artifacts."""
