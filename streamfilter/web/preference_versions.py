"""Keeps one person's save of an office's preferences from erasing another's."""

import hashlib
import json
from typing import Any

from fastapi import HTTPException

from streamfilter.events import Preferences
from streamfilter.locales import N_


class ChangedMeanwhile(HTTPException):
    """The preferences are no longer those that the change was based on."""

    def __init__(self) -> None:
        super().__init__(412, N_("the preferences have changed since they were read: get them again"))


def snapshot(preferences: Preferences) -> str:
    """The choices as ASCII JSON, which a form carries as its `base`."""
    return json.dumps(preferences.model_dump(exclude={"mp_id"}), sort_keys=True)


def etag(base: str) -> str:
    """The entity tag of a snapshot."""
    return f'"{hashlib.sha256(base.encode()).hexdigest()[:32]}"'


def merged(base: Preferences, typed: dict[str, Any], saved: Preferences) -> dict[str, Any]:
    """What was `typed` into a form that showed `base`, as changes to what has been `saved` since."""
    changes = {}
    for name, value in typed.items():
        before, current = getattr(base, name), getattr(saved, name)
        if isinstance(value, tuple):
            kept = [entry for entry in current if entry in value or entry not in before]
            changes[name] = tuple(dict.fromkeys([*kept, *(entry for entry in value if entry not in before)]))
        elif str(value) != str(before):
            changes[name] = value
    return changes
