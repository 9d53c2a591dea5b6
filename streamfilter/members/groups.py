"""The committees and parties that the roster names."""

from collections.abc import Callable, Iterable

from streamfilter.events import RosterEntry
from streamfilter.members.directory import Directory
from streamfilter.members.ids import composed


def plain(name: str) -> str:
    """A name or a tag without its letter case and spacing, in which sources differ."""
    return " ".join(composed(name).casefold().split())


def committees(directory: Directory) -> dict[str, list[str]]:
    """Each committee's members, by name in alphabetical order."""
    return _grouped(directory, lambda entry: entry.committees)


def parties(directory: Directory) -> dict[str, list[str]]:
    """Each party's members, by name in alphabetical order."""
    return _grouped(directory, lambda entry: [entry.party or ""])


def _grouped(directory: Directory, names: Callable[[RosterEntry], Iterable[str]]) -> dict[str, list[str]]:
    groups: dict[str, tuple[str, dict[str, None]]] = {}
    for mp_id, entry in sorted(directory.roster.items()):
        for name in filter(str.strip, names(entry)):
            groups.setdefault(plain(name), (name, {}))[1][directory.canonical(mp_id)] = None
    return {name: list(mp_ids) for _, (name, mp_ids) in sorted(groups.items())}
