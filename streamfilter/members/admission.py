"""Who may use an inbox, and be issued a token for it."""

import datetime as dt
from collections.abc import Callable, Collection
from contextlib import suppress

from streamfilter.bus import Bus
from streamfilter.errors import RecordError
from streamfilter.events import Intervention
from streamfilter.members.directory import Directory


def barred(directory: Directory, mp_id: str) -> bool:
    """Whether the member was erased or has left. One who has yet to take their seat may already set up their office."""
    entry = directory.entry(mp_id)
    return mp_id in directory.erased or bool(entry and entry.end and entry.end < dt.date.today())


def admit(
    bus: Bus, directory: Directory, mp_id: str, modelled: Callable[[], Collection[str]], notified: Collection[str]
) -> str:
    """The id under which to issue a member's token. Where any members are known, it must be one of theirs.

    `modelled` gives the model's members, and `notified` are those whose inbox holds something.
    """
    if not 0 < len(mp_id := mp_id.strip()) <= 512 or min(mp_id) < " ":
        raise RecordError("a member's id is one line of 1 to 512 characters")
    if barred(directory, mp_id):
        raise RecordError(f"the roster says that {mp_id} has left or was erased")
    if directory.entry(mp_id) or mp_id in notified:
        return directory.canonical(mp_id)
    speakers = modelled() or _speakers(bus)
    if not speakers and all(entry.erased for entry in directory.roster.values()):
        return mp_id
    try:
        return directory.known(mp_id, speakers)
    except RecordError as error:
        raise RecordError(f"{error} (`streamfilter members edit ID` adds a new member)") from None


def _speakers(bus: Bus) -> set[str]:
    """Everyone whom a first model will learn from."""
    found = set()
    with bus.reader(bus.topics.interventions) as reader:
        for message in reader.drain():
            with suppress(RecordError):
                found.add(Intervention.parse(message.value).mp_id)
    return found
