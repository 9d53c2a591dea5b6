"""The filter service, and the tools that read or repeat its work."""

from streamfilter.bus.topics import FILTER_GROUP as GROUP

__all__ = ["GROUP"]
