"""`streamfilter publish`."""

from typing import Annotated

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.inputs import InputFiles, Kind, with_inputs
from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.members import Directory
from streamfilter.settings import Settings


@with_settings(KAFKA)
@with_inputs
def publish(
    kind: Annotated[Kind, typer.Argument(help="What to take from the files.")], inputs: InputFiles, settings: Settings
) -> None:
    """Send documents to be routed, or interventions to be learnt from."""
    from streamfilter.ingest.publisher import Publisher

    with open_bus(settings) as bus:
        publisher = Publisher(bus)
        if kind is Kind.documents:
            outcome = publisher.documents(inputs.documents(published=publisher.documents_index))
        else:
            speeches = inputs.interventions(published=publisher.sitting_index)
            outcome = publisher.interventions(speeches, inputs.report, Directory.read(bus).erased)
    others = {"were there already": outcome.unchanged, "deleted by corrections": outcome.deleted}
    notes = "".join(f", {count:,} {what}" for what, count in others.items() if count)
    typer.echo(f"Published {outcome.published:,} {kind.removesuffix('s' if outcome.published == 1 else '')}{notes}.")
