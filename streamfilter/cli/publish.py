"""`streamfilter publish`."""

from typing import Annotated, Literal

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.inputs import InputFiles, with_inputs
from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.documents.backfill import as_backfill
from streamfilter.documents.originals import Originals
from streamfilter.errors import SettingsError
from streamfilter.members import Directory
from streamfilter.settings import Settings


@with_settings(KAFKA)
@with_inputs
def publish(
    kind: Annotated[Literal["documents", "interventions", "authored"], typer.Argument(help="What the files give.")],
    inputs: InputFiles,
    settings: Settings,
    backfill: Annotated[
        bool, typer.Option("--backfill", help="The documents are an archive: alert nobody, and let live ones go first.")
    ] = False,
) -> None:
    """Send documents to be routed, or interventions or authored documents to be learnt from."""
    from streamfilter.ingest.publisher import Publisher

    if backfill and kind != "documents":
        raise SettingsError(f"--backfill is for documents: {kind} alert nobody as it is")
    with open_bus(settings) as bus:
        publisher = Publisher(bus, Originals(settings))
        if kind == "documents":
            documents = inputs.documents(published=publisher.documents_index)
            documents = as_backfill(documents) if backfill else documents
            outcome = publisher.documents(publisher.within_limit(documents, inputs.report))
            publisher.refusals(inputs.report)
        elif kind == "authored":
            documents = inputs.documents(published=publisher.documents_index)
            outcome = publisher.authored(documents, inputs.report, Directory.read(bus).erased)
        else:
            speeches = inputs.interventions(published=publisher.sitting_index)
            outcome = publisher.interventions(speeches, inputs.report, Directory.read(bus).erased)
    others = {"were there already": outcome.unchanged, "deleted by corrections": outcome.deleted}
    notes = "".join(f", {count:,} {what}" for what, count in others.items() if count)
    noun = "authored documents" if kind == "authored" else kind
    typer.echo(f"Published {outcome.published:,} {noun.removesuffix('s' if outcome.published == 1 else '')}{notes}.")
    if backfill:
        typer.echo("`deliver` loads them as a backfill, and `streamfilter status` shows how many are left.")
