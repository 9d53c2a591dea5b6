"""`streamfilter replay`."""

from typing import Annotated, Literal

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.cli.routing import model_members
from streamfilter.cli.since import local_time, since_option
from streamfilter.cli.terminal import progress
from streamfilter.members import Directory
from streamfilter.settings import Settings


@with_settings(KAFKA)
def replay(
    settings: Settings,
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
    from streamfilter.filter.replay import replay_documents

    with open_bus(settings) as bus:
        directory, learnt = Directory.read(bus), [member.id for member in model_members(settings)] if mp else []
        # A mistyped id would replay for nobody, and look like success. Without the model, no id can be ruled out.
        mp_ids = [directory.known(mp_id, learnt or [mp_id]) for mp_id in mp or ()]
        with progress("Replaying") as update:
            count, older = replay_documents(bus, since, mp_ids, update, by_date=by == "date")
    typer.echo(f"Queued {count:,} document{'s' * (count != 1)} since {local_time(since)} for the filter.")
    if older:
        typer.echo(f"Left out {older:,} published since then with an earlier date. `--by publication` includes them.")
