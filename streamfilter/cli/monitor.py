"""`streamfilter monitor`."""

from typing import TYPE_CHECKING

from streamfilter.cli.options import SERVICE, with_settings

if TYPE_CHECKING:
    from streamfilter.settings import Settings


@with_settings(*SERVICE)
def monitor(settings: "Settings") -> None:
    """Serve the figures of `status` as metrics."""
    from streamfilter.runtime import running

    with running("monitor", settings) as service:
        from streamfilter.ops.monitor import serve

        serve(settings, service)
