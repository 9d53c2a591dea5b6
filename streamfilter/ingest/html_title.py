"""A web page's title: its subject, and not the name of its site."""

import re
from typing import NamedTuple

from streamfilter.ingest.strings import one_line

LONGEST_HEADING = 2000
_TITLE_SEPARATOR = re.compile(r"(\s+(?:[|–—·•»›/-]|::)\s+|\s*\|\s*|:\s+)")


class Heading(NamedTuple):
    level: str
    start: int
    text: str
    is_logo: bool


def page_title(stated: str, meta: dict[str, str], logos: list[str], headings: list[Heading]) -> str:
    """The top heading, else what the head calls the page. Neither counts if it only names the site."""
    site = {meta.get(name, "").strip().casefold() for name in ("og:site_name", "application-name")}
    site |= set(map(str.casefold, logos))
    own = [heading for heading in headings if heading.text.casefold() not in site]
    names = (_without_site(name[:LONGEST_HEADING], site) for name in (meta.get("og:title", ""), stated))
    named = next(filter(None, names), "")
    first, *rest = _TITLE_SEPARATOR.split(named)
    top = next((heading.text for heading in own if heading.level == "h1"), "")
    if rest and first in (heading.text for heading in own) and top in ("", rest[-1]) and ":" not in rest[0]:
        return first  # "Subject - Site"
    if top == first and rest and "|" in rest[0] and rest[-1] in (heading.text for heading in own):
        return rest[-1]  # "Site | Subject"
    return top or named or next((heading.text for heading in own[:1] if heading.level == "h2"), "")


def _without_site(title: str, site: set[str]) -> str:
    """The title without a site's name at its start or its end."""
    parts = _TITLE_SEPARATOR.split(one_line(title))
    for cut in range(1, len(parts), 2):
        before, after = "".join(parts[:cut]), "".join(parts[cut + 1 :])
        if after.casefold() in site or before.casefold() in site:
            return before if after.casefold() in site else after
    return "" if title.strip().casefold() in site else "".join(parts)
