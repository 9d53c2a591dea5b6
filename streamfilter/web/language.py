"""Which language a request is answered in."""

import re

from fastapi import Request

from streamfilter.locales import LANGUAGES
from streamfilter.locales.local import first_known
from streamfilter.web.access import Visitor, cookie_name

COOKIE_SUFFIX = "-language"
_RANGE = re.compile(r"\s*([a-z]+)((?:-[a-z0-9]+)*)\s*(?:;\s*q=([01](?:\.\d*)?)\s*)?")
_LONGEST_HEADER = 1000


def chosen_language(request: Request, visitor: Visitor | None) -> str | None:
    """A person's choice is stored. That of the desk, or of whoever holds a token, is kept by their browser."""
    if visitor and visitor.person:
        return visitor.person.language
    return request.cookies.get(cookie_name(request.app.state.site) + COOKIE_SUFFIX)


def language_of(request: Request, visitor: Visitor | None) -> str:
    """The visitor's choice, or else their browser's, or else the installation's."""
    browser = accepted(request.headers.get("accept-language", ""))
    return first_known(chosen_language(request, visitor), browser, request.app.state.site.settings.reader_language)


def accepted(header: str) -> str | None:
    """The best of our languages for an `Accept-Language` header. `de-AT` falls back on `de`."""
    ours = {code.lower().replace("_", "-"): code for code in LANGUAGES}
    offers = [
        (float(found[3] or 1), code)
        for found in map(_RANGE.fullmatch, header[:_LONGEST_HEADER].lower().split(","))
        if found and (code := ours.get(found[1] + found[2]) or ours.get(found[1]))
    ]
    weight, best = max(offers, key=lambda offer: offer[0], default=(0, None))
    return best if weight else None
