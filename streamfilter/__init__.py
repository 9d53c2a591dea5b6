"""Routes parliamentary documents to the members who care.

Each name is imported on first use, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING

from streamfilter.lazy import names_from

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
    __getattr__ = names_from(__name__, dict.fromkeys(__all__, "events") | _HOMES)
