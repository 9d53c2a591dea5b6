"""`streamfilter replay`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.cli.routing import model_members
from streamfilter.cli.since import local_time, since_option
from streamfilter.cli.terminal import progress
from streamfilter.errors import SettingsError

if TYPE_CHECKING:
    from streamfilter.bus import Bus
    from streamfilter.settings import Settings


@with_settings(KAFKA)
def replay(
    settings: "Settings",
    since: Annotated[float, since_option("Documents of this local date or time, or later.")],
    mp: Annotated[list[str] | None, typer.Option(metavar="ID", help="For this member alone. Repeatable.")] = None,
    by: Annotated[
        Literal["date", "publication"],
        typer.Option(help="What --since counts: a document's own date, where it has one, or when it reached the bus."),
    ] = "date",
) -> None:
    """Route past documents again, with today's model and preferences.

    Only each document's latest version is sent. Offices see what is new to them, and no repeats.
    """
    from streamfilter.bus import open_bus
    from streamfilter.filter.replay import replay_documents

    with open_bus(settings) as bus:
        mp_ids = _known_members(settings, bus, mp) if mp else []
        with progress("Replaying") as update:
            count, older = replay_documents(bus, since, mp_ids, update, by_date=by == "date")
    typer.echo(f"Queued {count:,} document{'s' * (count != 1)} since {local_time(since)} for the filter.")
    if older:
        typer.echo(f"Left out {older:,} published since then with an earlier date. `--by publication` includes them.")


def _known_members(settings: "Settings", bus: "Bus", mp_ids: list[str]) -> list[str]:
    """The members' main ids. A mistyped one is refused: it would replay for nobody, and look like success."""
    from streamfilter.members import Directory

    directory = Directory.read(bus)
    if learnt := model_members(settings):  # without the store at hand, the model's members cannot be known
        known = directory.people(member.id for member in learnt)
        if unknown := [mp_id for mp_id in mp_ids if directory.canonical(mp_id) not in known]:
            raise SettingsError(f"there is no member {unknown[0]!r}: see `streamfilter members list`")
    return [directory.canonical(mp_id) for mp_id in mp_ids]
