"""The `serve` service: the offices' pages, their feeds and the HTTP API."""
