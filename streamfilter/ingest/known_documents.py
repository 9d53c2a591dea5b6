"""Documents that already have an id, to be found by what a new version would share with them."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import NamedTuple

from streamfilter.events import Document

_OPENING_CHARACTERS = 500
"""Few enough for a routing to hold them."""
_MOST_COMPARED = 100
"""For each key. Without a bound, a folder of files with one name would take quadratic time."""
_HASH = re.compile(r"[0-9a-f]{16}")
_BETWEEN_WORDS = re.compile(r"\W+")


class Version(NamedTuple):
    """The content last seen under an id."""

    document: Document
    whole: bool = True
    """False if only the start of the text is known."""


class Known(NamedTuple):
    """What is kept in memory of a document. Its text is loaded only if it must be compared."""

    id: str
    title: str | None
    date: dt.date | None
    checksum: int
    """The hash of its text."""
    load: Callable[[], Version | None]
    same_version_as: str | None
    reading: int | None
    place: str | None
    """Its file, if it was read by this command."""


def base_of(identifier: str) -> str:
    """The id without the mark that was added to set it apart."""
    base, _, mark = identifier.rpartition("~")
    return base if base and _HASH.fullmatch(mark) else identifier


def family_of(identifier: str) -> str:
    """What stands before the hash in an id that was made from content: a file's name, or a feed item's link."""
    base = base_of(identifier)
    return base[:-16] if _HASH.fullmatch(base[-16:]) else base


class KnownDocuments:
    """The last version of each id. Only ids of one family are ever compared."""

    def __init__(self, complete: Callable[[str], None] = lambda _: None) -> None:
        """`complete` is given an id before it is looked up, and adds what is still missing of its family."""
        self._complete = complete
        self.by_id: dict[str, Known] = {}
        self.routed: dict[str, str] = {}
        """The fingerprint under which each was last routed."""
        self._ids: defaultdict[int, dict[str, None]] = defaultdict(dict)

    def get(self, identifier: str) -> Known | None:
        self._complete(identifier)
        return self.by_id.get(identifier)

    def add(self, document: Document, load: Callable[[], Version | None], place: str | None = None) -> None:
        checksum, pinned = hash(document.text or ""), document.same_version_as
        known = Known(document.id, document.title, document.date, checksum, load, pinned, document.reading, place)
        self.by_id[known.id] = known
        for key in _keys(known.id, document.text or document.title or "", by_name=True):
            ids = self._ids[key]
            ids.pop(known.id, None)
            ids[known.id] = None
            if len(ids) > _MOST_COMPARED:
                del ids[next(iter(ids))]

    def candidates(self, identifier: str, text: str, *, by_name: bool) -> list[Known]:
        """Those that a document might be a version of, likeliest first. `by_name` adds all files of its name."""
        self._complete(identifier)
        keys = _keys(identifier, text, by_name=by_name)
        if identifier not in self.by_id and self._ids.keys().isdisjoint(keys):
            return []
        found = [list(self._ids.get(key, ()))[::-1] for key in keys]
        ids = dict.fromkeys([*found[0], identifier, *(known for ids in found[1:] for known in ids)])
        return [self.by_id[known] for known in ids if known in self.by_id]


def _keys(identifier: str, text: str, *, by_name: bool) -> list[int]:
    base, family = base_of(identifier), family_of(identifier)
    keys: list[Hashable] = [("text", family, text), ("base", base)]
    if family != base:
        keys.append(("opening", family, _letters(text[:_OPENING_CHARACTERS])))
    if by_name and family.endswith("-"):
        keys.append(("family", family))
    return list(map(hash, keys))


@lru_cache(1)  # a document is looked for in two places, and then added
def _letters(opening: str) -> str:
    return _BETWEEN_WORDS.sub("", opening)[:200]
