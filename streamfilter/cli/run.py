"""`streamfilter run`."""

from typing import TYPE_CHECKING

import typer

from streamfilter.cli.ingest import SOURCES
from streamfilter.cli.options import LANGUAGE, METHOD, SERVICE, with_settings

if TYPE_CHECKING:
    from streamfilter.settings import Settings


@with_settings(*SERVICE, LANGUAGE, METHOD, *SOURCES)
def run(context: typer.Context, settings: "Settings") -> None:
    """Run all the services, and restart any that ends.

    The inbox, the API and deliveries need the web extra. One port serves them, and the health and metrics of all.
    """
    from streamfilter.ops.system import run_system

    run_system(settings, flags=context.params)
