"""The commands that run a service, and `streamfilter run`, which runs them all.

Each imports its work inside `running`: that is slow, and by then the port answers and SIGTERM is handled.
"""

import gc
import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import typer

from streamfilter.cli.options import LANGUAGE, METHOD, SERVICE, flag, with_settings
from streamfilter.errors import needs_extra
from streamfilter.ops.system import run_system
from streamfilter.runtime import running
from streamfilter.settings import Settings

_INSTANCE = flag("instance", str, "This filter's stable identity. [default: the host and a number]", "NAME")
_SOURCES = (
    flag("watch_documents", Path, "Publish the files that appear in this folder as documents.", "DIR"),
    flag("watch_backfill", Path, "Publish the files that appear in this folder as a backfill.", "DIR"),
    flag("watch_interventions", Path, "Publish the files that appear in this folder as interventions.", "DIR"),
    flag("feeds", list[str], "Poll this RSS, Atom or JSON feed. Repeatable.", "URL"),
    flag("full_feeds", list[str], "Poll this feed, and fetch what each item links to. Repeatable.", "URL"),
)


@with_settings(*SERVICE, LANGUAGE, METHOD, *_SOURCES)
def run(context: typer.Context, settings: Settings) -> None:
    """Run all the services, and restart any that ends.

    The inbox, the API and deliveries need the web extra. One port serves them, and the health and metrics of all.
    """

    def service_of(name: str) -> Callable[[], object]:
        commands: Any = context.find_root().command
        return partial(inspect.unwrap(commands.get_command(context, name).callback), settings=settings)

    run_system(settings, context.params, service_of)


@with_settings(_INSTANCE, *SERVICE)
def filter_(settings: Settings) -> None:
    """Run one filter: documents in, notifications out."""
    with running("filter", settings) as service:
        from streamfilter.filter.service import serve

        serve(settings, service)


@with_settings(*SERVICE)
def monitor(settings: Settings) -> None:
    """Serve the figures of `status` as metrics."""
    with running("monitor", settings) as service:
        from streamfilter.ops.monitor import serve

        serve(settings, service)


@with_settings(*SERVICE)
def deliver(settings: Settings) -> None:
    """Store notifications in the offices' inboxes, and send their email and webhooks."""
    with running("deliver", settings) as service:
        with needs_extra("web"):
            from streamfilter.delivery.service import deliver
        deliver(settings, service)


@with_settings(*SERVICE)
def serve(settings: Settings) -> None:
    """Serve the offices' inboxes and the HTTP API, on port 8000 by default."""
    with running("serve", settings, listen=False) as service:
        with needs_extra("web"):
            from streamfilter.web.server import serve
        gc.freeze()  # a full collection over all that was imported would hold up a request for 100 ms
        serve(settings, service)


@with_settings(*_SOURCES, *SERVICE)
def ingest(settings: Settings) -> None:
    """Publish what appears in watched folders, feeds and a mailbox."""
    with running("ingest", settings) as service:
        from streamfilter.ingest.service import serve

        serve(settings, service)
