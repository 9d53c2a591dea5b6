"""`streamfilter filter`."""

from typing import TYPE_CHECKING

from streamfilter.cli.options import SERVICE, flag, with_settings

if TYPE_CHECKING:
    from streamfilter.settings import Settings


@with_settings(
    flag("instance", str, "This filter's stable identity. [default: the host and a number]", "NAME"), *SERVICE
)
def filter_(settings: "Settings") -> None:
    """Run one filter: documents in, notifications out."""
    from streamfilter.runtime import running

    with running("filter", settings) as service:
        from streamfilter.filter.service import serve  # slow: by now the port answers and SIGTERM is handled

        serve(settings, service)
