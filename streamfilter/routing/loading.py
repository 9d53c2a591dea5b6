"""The entry point of the Python API."""

import datetime as dt
import os
import warnings
from collections.abc import Iterable, Mapping

from pydantic import TypeAdapter, ValidationError

from streamfilter.errors import RecordError, describe
from streamfilter.events import Preferences, RosterEntry
from streamfilter.events.base import Day
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from streamfilter.routing.router import Router
from streamfilter.routing.untrained import NO_MODEL, WITHOUT_A_MODEL, model_for

_Given = RosterEntry | Preferences | Mapping[str, object]


def load(
    models: str | os.PathLike[str],
    *,
    version: str | None = None,
    members: Iterable[_Given] = (),
    today: dt.date | str | None = None,
) -> Router:
    """A router for a model in the store `models`, a folder or URL. By default it is the one that filters use.

    `members` holds roster entries and preferences, as records or dicts. `today` is the day for the roster's dates.
    If the store has no model yet, the members' names, interests and rules serve alone, with a warning.
    """
    directory = Directory(_record(given, number) for number, given in enumerate(members, 1))
    try:
        day: dt.date | None = TypeAdapter(Day).validate_python(today)
    except ValidationError as error:
        raise RecordError(f"today: {describe(error)}") from None
    store = ModelStore(models)
    if (model := model_for(directory, store, version, None)).version == NO_MODEL:
        warnings.warn(WITHOUT_A_MODEL.format(store.location), stacklevel=2)
    return Router(model, directory, day)


def _record(given: _Given, number: int) -> RosterEntry | Preferences:
    if isinstance(given, RosterEntry | Preferences):
        return given
    try:
        return (Preferences if "mp_id" in given else RosterEntry).model_validate(given)
    except ValidationError as error:
        raise RecordError(f"member {number}: {describe(error)}") from None
