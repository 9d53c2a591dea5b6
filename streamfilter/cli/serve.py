"""`streamfilter serve`."""

from typing import TYPE_CHECKING

from streamfilter.cli.options import SERVICE, with_settings

if TYPE_CHECKING:
    from streamfilter.settings import Settings


@with_settings(*SERVICE)
def serve(settings: "Settings") -> None:
    """Serve the offices' inboxes and the HTTP API, on port 8000 by default."""
    import gc

    from streamfilter.errors import needs_extra
    from streamfilter.runtime import running

    with running("serve", settings, listen=False) as service:
        with needs_extra("web"):
            from streamfilter.web.server import serve as work
        gc.freeze()  # a full collection over all that was imported would hold up a request for 100 ms
        work(settings, service)
