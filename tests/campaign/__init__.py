"""The fault campaign: real services on real brokers under seeded faults, judged by an independent checker."""
