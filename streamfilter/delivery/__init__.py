"""The `deliver` service: fills the inboxes, and sends their notifications over each channel through an outbox."""
