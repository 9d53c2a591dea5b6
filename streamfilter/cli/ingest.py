"""`streamfilter ingest`."""

from pathlib import Path
from typing import TYPE_CHECKING

from streamfilter.cli.options import SERVICE, flag, with_settings

if TYPE_CHECKING:
    from streamfilter.settings import Settings

SOURCES = (
    flag("watch_documents", Path, "Publish the files that appear in this folder as documents.", "DIR"),
    flag("watch_interventions", Path, "Publish the files that appear in this folder as interventions.", "DIR"),
    flag("feeds", list[str], "Poll this RSS or Atom feed. Repeatable.", "URL"),
)


@with_settings(*SOURCES, *SERVICE)
def ingest(settings: "Settings") -> None:
    """Publish what appears in watched folders and in feeds."""
    from streamfilter.ingest.service import serve
    from streamfilter.runtime import running

    with running("ingest", settings) as service:
        serve(settings, service)
