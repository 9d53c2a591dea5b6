"""`streamfilter backup` and `streamfilter restore`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.cli.terminal import progress
from streamfilter.errors import BusError
from streamfilter.members import Directory
from streamfilter.ops import backup as backups
from streamfilter.ops.erasure import bar_again, scrub
from streamfilter.settings import Settings


@with_settings(KAFKA)
def backup(settings: Settings, file: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Save the interventions, members, feedback, authored and withdrawals topics to a file.

    The services may be running. The inbox database and the original files are saved with their own tools.
    """
    with open_bus(settings) as bus, progress("Saving"):
        # A nightly job that lost its --kafka flag would otherwise replace a good backup with an empty one.
        if not any(end for topic in bus.topics.fixed() for _, end in bus.bounds(topic).values()):
            raise BusError("the bus is empty, so nothing was saved: check --kafka and --data-dir")
        counts = backups.save(bus, file)
    typer.echo(f"Saved {_listed(counts)}")


@with_settings(KAFKA)
def restore(settings: Settings, file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Publish what a backup holds and the bus lacks."""
    with open_bus(settings) as bus, progress("Restoring"):
        counts = backups.restore(bus, file, lambda: bar_again(settings, bus))
        if erased := Directory.read(bus).erased:
            scrub(bus, tuple(erased))  # from the records that they share with others
    typer.echo(f"Restored {_listed(counts)}")


def _listed(counts: Mapping[str, int]) -> str:
    return f"{sum(counts.values()):,} records ({', '.join(f'{topic} {count:,}' for topic, count in counts.items())})."
