"""`streamfilter retract`."""

import datetime as dt
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.inputs import InputFiles, with_optional_inputs
from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.cli.routing import day_option
from streamfilter.cli.terminal import plain
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from streamfilter.ingest.retraction import Retraction

_MEMBERS_SHOWN = 10
_NOUNS = {"interventions": "interventions", "authored": "authored documents"}


@with_settings(KAFKA)
@with_optional_inputs
def retract(
    kind: Annotated[Literal["interventions", "authored"], typer.Argument(help="Speeches, or documents with authors.")],
    inputs: InputFiles,
    settings: Settings,
    mp: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this member's. Repeatable.")] = None,
    since: Annotated[dt.date | None, day_option("--since", "Only those of this date or later.")] = None,
    until: Annotated[dt.date | None, day_option("--until", "Only those of this date or earlier.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Go ahead without asking.")] = False,
) -> None:
    """Take back what these files published, or what the flags choose, so that the next model does not learn it.

    It shows what it found, and asks. Away from a terminal, it only shows that, unless --yes is given.
    """
    from streamfilter.ingest.publisher import Publisher
    from streamfilter.ingest.retraction import Selection, find_retraction

    with open_bus(settings) as bus:
        publisher = Publisher(bus)  # the files must get the ids that publishing them gave
        documents = inputs.documents(published=publisher.documents_index)
        records = documents if kind == "authored" else inputs.interventions(published=publisher.sitting_index)
        retraction = find_retraction(bus, kind, Selection(records if inputs.files else None, mp or (), since, until))
        for line in _preview(retraction):
            typer.echo(plain(line))
        if not retraction.found:
            return
        if not (yes or (sys.stdin.isatty() and typer.confirm("Retract them?"))):
            typer.echo("Nothing was retracted. Add --yes to go ahead.")
            return
        retraction.apply(bus)
    typer.echo(f"Retracted {len(retraction.found):,}. The trainer now builds a model without them.")


def _preview(retraction: "Retraction") -> Iterator[str]:
    period = ", dated {} to {}".format(*dates) if (dates := retraction.dates) else ""
    yield f"Found {len(retraction.found):,} of the {retraction.held:,} published {_NOUNS[retraction.kind]}{period}."
    members = list(retraction.members.items())
    for mp_id, count in members[:_MEMBERS_SHOWN]:
        yield f"  {mp_id}: {count:,}"
    if len(members) > _MEMBERS_SHOWN:
        yield f"  and {len(members) - _MEMBERS_SHOWN:,} more members"
    if retraction.replaced:
        yield (
            f"{retraction.replaced:,} stay, because another version of them was published, or the files were read with "
            "other flags. --mp, --since and --until can choose them."
        )
