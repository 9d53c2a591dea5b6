"""`streamfilter replay`."""

from typing import TYPE_CHECKING, Annotated

import typer

from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.cli.since import local_time, since_option
from streamfilter.cli.terminal import progress

if TYPE_CHECKING:
    from streamfilter.bus import Bus
    from streamfilter.settings import Settings


@with_settings(KAFKA)
def replay(
    settings: "Settings",
    since: Annotated[float, since_option("Documents published to the bus at this local date or time, or later.")],
    mp: Annotated[list[str] | None, typer.Option(metavar="ID", help="For this member alone. Repeatable.")] = None,
) -> None:
    """Route past documents again, with today's model and wishes.

    Only each document's latest version is sent. Offices see what is new to them, and no repeats.
    """
    from streamfilter.bus import open_bus
    from streamfilter.filter.replay import replay_documents

    with open_bus(settings) as bus:
        mp_ids = _known_members(settings, bus, mp) if mp else []
        with progress("Replaying") as update:
            count = replay_documents(bus, since, mp_ids, update)
    typer.echo(f"Queued {count:,} document{'s' * (count != 1)} published since {local_time(since)} for the filter.")


def _known_members(settings: "Settings", bus: "Bus", mp_ids: list[str]) -> list[str]:
    """A mistyped id would replay everything for nobody, and look like success."""
    from streamfilter.errors import SettingsError
    from streamfilter.members import Directory
    from streamfilter.model.store import ModelStore

    directory, store = Directory.read(bus), ModelStore(settings.models_location)
    if store.current():  # without the store at hand, the model's members cannot be known
        known = directory.people(member.id for member in store.describe().members)
        if unknown := [mp_id for mp_id in mp_ids if directory.canonical(mp_id) not in known]:
            raise SettingsError(f"there is no member {unknown[0]!r}: see `streamfilter members list`")
    return [directory.canonical(mp_id) for mp_id in mp_ids]
