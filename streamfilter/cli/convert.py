"""`streamfilter convert`."""

import sys
from typing import Annotated

import typer

from streamfilter.cli.inputs import InputFiles, Kind, with_inputs


@with_inputs
def convert(kind: Annotated[Kind, typer.Argument(help="What to take from the files.")], inputs: InputFiles) -> None:
    """Print the records in transcripts, tables and documents as JSON Lines."""
    records = inputs.documents() if kind is Kind.documents else inputs.interventions()
    sys.stdout.buffer.writelines(record.dump() + b"\n" for record in records)
    sys.stdout.buffer.flush()
