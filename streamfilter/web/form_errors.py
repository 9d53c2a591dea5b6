"""Says what is wrong with a form, in the words of its labels. The API gives field paths instead."""

from collections.abc import Iterable, Mapping
from typing import Any

_LABELS = {
    "q": "Search",
    "title": "Title",
    "text": "Text",
    "tags": "Tags",
    "volume": "Volume",
    "interests": "Declared interests",
    "always_words": "Words to send",
    "always_tags": "Tags to send",
    "mute_words": "Words to mute",
    "mute_tags": "Tags to mute",
    "struck_words": "Struck words",
    "until": "Pause until",
    "date": "Date",
    "date_from": "From",
    "date_to": "Until",
    "note": "Note",
    "reason": "Reason",
    "hour": "Digest at",
    "time_zone": "Time zone",
}


def in_words(errors: Iterable[Mapping[str, Any]]) -> str:
    """Sentences for the first few of pydantic's errors. They repeat no value."""
    return " ".join(list(dict.fromkeys(map(_sentence, errors)))[:3])


def _sentence(error: Mapping[str, Any]) -> str:
    label = next((_LABELS[part] for part in error["loc"] if part in _LABELS), None)
    entry = next((part + 1 for part in error["loc"] if isinstance(part, int)), None)
    kind, context = error["type"], error.get("ctx", {})
    if kind == "value_error":  # our own validators write for people
        reason = str(context["error"]).removesuffix(".")
        return f"“{label}”: {reason}." if label else f"{reason}."
    if label is None:
        return "This address or form is not one that the site gave. Go back, reload the page and try again."
    if kind == "string_too_long" and entry:
        return f"Entry {entry} of “{label}” is too long. The limit is {context['max_length']:,} characters."
    if kind == "string_too_long":
        return f"“{label}” is too long. The limit is {context['max_length']:,} characters."
    if kind == "too_long":
        return f"“{label}” has too many entries. The limit is {context['max_length']:,}."
    if kind.startswith("date_"):
        return f"“{label}” needs a date, such as 2030-09-01."
    if kind == "missing":
        return f"“{label}” needs a value."
    return f"“{label}” cannot take that value."
