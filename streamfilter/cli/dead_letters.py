"""`streamfilter dead-letters`."""

import sys
from collections import deque
from typing import Annotated, Literal

import typer

from streamfilter.bus import Bus, open_bus
from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.cli.since import local_time, since_option
from streamfilter.cli.terminal import plain, print_table
from streamfilter.errors import BusError, SettingsError
from streamfilter.events import DeadLetter
from streamfilter.settings import Settings

app = typer.Typer(help="List, show and replay the messages that could not be used.", no_args_is_help=True)
_Since = Annotated[float | None, since_option("Only those set aside at this local date or time, or later.")]


@app.command("list")
@with_settings(KAFKA)
def list_(
    settings: Settings,
    since: _Since = None,
    limit: Annotated[int, typer.Option(min=1, help="The table shows the last so many.")] = 200,
    format: Literal["table", "jsonl"] = "table",
) -> None:
    """Say why each was set aside, and where its source is."""
    from streamfilter.bus.dead_letters import position, read_dead_letters

    with open_bus(settings) as bus:
        letters = read_dead_letters(bus, since)
        if format == "jsonl":
            sys.stdout.buffer.writelines(letter.dump() + b"\n" for _, letter in letters)
            return
        last = deque(enumerate(letters, 1), limit)
    if not last:
        typer.echo("There are no dead letters.")
        return
    rows = [
        (local_time(at), position(letter), (letter.key or "")[:60], letter.reason, letter.excerpt[:60])
        for _, (at, letter) in last
    ]
    title = f"The last {len(last):,} of {last[-1][0]:,}" if last[0][0] > 1 else None
    print_table(["Time", "Source", "Key", "Reason", "Excerpt"], rows, title=title)


@app.command()
@with_settings(KAFKA)
def show(settings: Settings, source: Annotated[str, typer.Argument(help="As `list` gives it.")]) -> None:
    """Print a whole source message, to correct and publish again."""
    with open_bus(settings) as bus:
        (letter,) = _chosen(bus, [source], None)
        message = bus.fetch(letter.topic, letter.partition, letter.offset)
    if message is None:
        raise BusError(f"{source} has expired or was replaced: only the excerpt in `list --format jsonl` is left")
    if message.error:
        raise BusError(f"{source} cannot be read: {message.error}")
    value = message.value or b""
    typer.echo(plain(value.decode(errors="replace")) if sys.stdout.isatty() else value)


@app.command()
@with_settings(KAFKA)
def replay(
    settings: Settings,
    sources: Annotated[list[str] | None, typer.Argument(help="As `list` gives them. [default: all]")] = None,
    since: _Since = None,
) -> None:
    """Publish again those that can now be read, as after an upgrade.

    None is published twice, or over a later version of itself.
    """
    from streamfilter.bus.dead_letters import position
    from streamfilter.filter.replay import replay_dead_letters

    replayed = 0
    with open_bus(settings) as bus:
        letters = _chosen(bus, sources or [], since)
        for letter, obstacle in replay_dead_letters(bus, letters):
            replayed += obstacle is None
            typer.echo(plain(f"{position(letter)}: {obstacle or 'replayed'}"))
    typer.echo(f"Replayed {replayed:,} of {len(letters):,}.")
    if replayed < len(letters):
        typer.echo("To correct one: `streamfilter dead-letters show SOURCE > fixed.jsonl`, edit it, and publish it.")


def _chosen(bus: Bus, sources: list[str], since: float | None) -> list[DeadLetter]:
    from streamfilter.bus.dead_letters import position, read_dead_letters

    letters = {position(letter): letter for _, letter in read_dead_letters(bus, since)}
    if missing := [source for source in sources if source not in letters]:
        raise SettingsError(f"no dead letter has the source {missing[0]!r}: see `streamfilter dead-letters list`")
    return [letters[source] for source in dict.fromkeys(sources or letters)]
