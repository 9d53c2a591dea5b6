"""Routes parliamentary documents to the members who care.

Each name is imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamfilter.errors import StreamfilterError
    from streamfilter.events import Document, Notification, Preferences, RosterEntry
    from streamfilter.routing import Router, Why
    from streamfilter.routing.loading import load

__all__ = ["Document", "Notification", "Preferences", "RosterEntry", "Router", "StreamfilterError", "Why", "load"]
_HOMES = {"StreamfilterError": "errors", "Router": "routing", "Why": "routing", "load": "routing.loading"}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'streamfilter' has no attribute {name!r}")
        return getattr(import_module(f"streamfilter.{_HOMES.get(name, 'events')}"), name)
