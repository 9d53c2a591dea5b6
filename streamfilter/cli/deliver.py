"""`streamfilter deliver`."""

from typing import TYPE_CHECKING

from streamfilter.cli.options import SERVICE, with_settings

if TYPE_CHECKING:
    from streamfilter.settings import Settings


@with_settings(*SERVICE)
def deliver(settings: "Settings") -> None:
    """Store notifications in the offices' inboxes, and send their email and webhooks."""
    from streamfilter.errors import needs_extra
    from streamfilter.runtime import running

    with running("deliver", settings) as service:
        with needs_extra("web"):
            from streamfilter.delivery.service import deliver as work
        work(settings, service)
