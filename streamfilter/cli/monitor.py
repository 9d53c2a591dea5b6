"""`streamfilter monitor`."""

from typing import TYPE_CHECKING

from streamfilter.cli.options import SERVICE, with_settings

if TYPE_CHECKING:
    from streamfilter.settings import Settings


@with_settings(*SERVICE)
def monitor(settings: "Settings") -> None:
    """Serve the figures of `status` as metrics."""
    from streamfilter.monitoring import running

    with running("monitor", settings) as service:
        from streamfilter.monitoring.monitor import serve

        serve(settings, service)
