"""The inbox database: each office's notifications, marks and tokens, and their search. It needs the `web` extra."""

from streamfilter.inbox.positions import inbox_lag

__all__ = ["inbox_lag"]
