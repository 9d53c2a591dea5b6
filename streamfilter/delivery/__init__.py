"""From the inbox to each office's email and webhooks, through an outbox."""
