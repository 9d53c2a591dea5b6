"""The entry point of the Python API."""

import datetime as dt
import os
from collections.abc import Iterable

from streamfilter.events import Preferences, RosterEntry
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from streamfilter.routing.router import Router


def load(
    models: str | os.PathLike[str],
    *,
    version: str | None = None,
    members: Iterable[RosterEntry | Preferences] = (),
    today: dt.date | None = None,
) -> Router:
    """A router for a model in the store `models`, a folder or URL. By default it is the one that filters use.

    `members` holds roster entries and preferences, and `today` is the day for the roster's dates.
    """
    return Router(ModelStore(models).load(version), Directory(members), today)
