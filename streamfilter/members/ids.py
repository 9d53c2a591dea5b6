"""Member ids that Unicode can write in several ways, as é is one character on Windows and may be two on a Mac."""

from collections.abc import Iterable
from difflib import get_close_matches

from streamfilter.normalisation import normalise


def composed(mp_id: str) -> str:
    """The same for every way of writing one id."""
    return normalise("NFC", mp_id)


def forms(mp_id: str) -> set[str]:
    """The id as given, composed and decomposed."""
    return {mp_id, composed(mp_id), normalise("NFD", mp_id)}


def distinct(ids: Iterable[str]) -> tuple[str, ...]:
    """The first form of each id, for showing."""
    first: dict[str, str] = {}
    for mp_id in ids:
        first.setdefault(composed(mp_id), mp_id)
    return tuple(first.values())


def advice(mp_id: str, known: Iterable[str]) -> str:
    """What to try in place of an id that nobody has."""
    by_lower_case = {other.lower(): other for other in sorted(distinct(known))}
    close = [by_lower_case[match] for match in get_close_matches(mp_id.lower(), by_lower_case, 3)]
    return f"did you mean {' or '.join(close)}?" if close else "see `streamfilter members list`"


class IdSet(frozenset[str]):
    """A set of ids, for which `in` holds in any form. It must hold each one's composed form."""

    def __contains__(self, mp_id: object) -> bool:
        return isinstance(mp_id, str) and super().__contains__(composed(mp_id))
