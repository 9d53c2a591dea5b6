"""`streamfilter compile`."""

import os
from typing import Annotated

import typer

from streamfilter.cli.terminal import progress


def compile_(
    portable: Annotated[
        bool, typer.Option("--portable", help="Make code that other machines can use too, as an image needs.")
    ] = False,
) -> None:
    """Compile the loops now, so that the first run need not."""
    from streamfilter.demo.warm_up import warm_up
    from streamfilter.processors import portable_processors

    if portable:
        os.environ.update(NUMBA_CPU_NAME=portable_processors()[0], NUMBA_CPU_FEATURES="")
    with progress("Compiling") as update:
        warm_up(update)
    typer.echo(f"Compiled for {os.environ.get('NUMBA_CPU_NAME', 'this machine')}.")
