"""The embedded bus: a log in one SQLite file, shared by the processes of one machine."""

from streamfilter.bus.embedded.bus import EmbeddedBus

__all__ = ["EmbeddedBus"]
