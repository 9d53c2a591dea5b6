"""Says what is wrong with a form, in the words of its labels. The API gives field paths instead."""

from collections.abc import Iterable, Mapping
from typing import Any

from streamfilter.locales import N_, joined

_LABELS = {
    "q": N_("Search"),
    "title": N_("Title"),
    "text": N_("Text"),
    "tags": N_("Tags"),
    "volume": N_("Volume"),
    "interests": N_("Declared interests"),
    "always_words": N_("Words to send"),
    "always_tags": N_("Tags to send"),
    "mute_words": N_("Words to mute"),
    "mute_tags": N_("Tags to mute"),
    "struck_words": N_("Struck words"),
    "until": N_("Pause until"),
    "date": N_("Date"),
    "date_from": N_("From"),
    "date_to": N_("Until"),
    "note": N_("Note"),
    "reason": N_("Reason"),
    "hour": N_("Digest at"),
    "time_zone": N_("Time zone"),
}


def in_words(errors: Iterable[Mapping[str, Any]]) -> str:
    """Sentences for the first few of pydantic's errors. They repeat no value."""
    return joined(*list(dict.fromkeys(map(_sentence, errors)))[:3])


def _sentence(error: Mapping[str, Any]) -> str:
    label = next((_LABELS[part] for part in error["loc"] if part in _LABELS), None)
    entry = next((part + 1 for part in error["loc"] if isinstance(part, int)), None)
    kind, context = error["type"], error.get("ctx", {})
    if kind == "value_error":  # our own validators write for people
        reason = str(context["error"])
        return N_("“%(label)s”: %(reason)s.", label=label, reason=reason) if label else N_("%(reason)s.", reason=reason)
    if label is None:
        return N_("This address or form is not one that the site gave. Go back, reload the page and try again.")
    if kind == "string_too_long" and entry:
        return N_(
            "Entry %(entry)s of “%(label)s” is too long. The limit is %(num)s characters.",
            entry=entry,
            label=label,
            num=context["max_length"],
        )
    if kind == "string_too_long":
        return N_("“%(label)s” is too long. The limit is %(num)s characters.", label=label, num=context["max_length"])
    if kind == "too_long":
        return N_("“%(label)s” has too many entries. The limit is %(num)s.", label=label, num=context["max_length"])
    if kind.startswith("date_"):
        return N_("“%(label)s” needs a date, such as 2030-09-01.", label=label)
    if kind == "missing":
        return N_("“%(label)s” needs a value.", label=label)
    return N_("“%(label)s” cannot take that value.", label=label)
