"""Shows the state of the inbox database on a service's health checks, and to `status`."""

from streamfilter.errors import StreamfilterError
from streamfilter.inbox.database import DatabaseError
from streamfilter.runtime import Service, problems
from streamfilter.settings import Settings


def report(service: Service, settings: Settings, error: StreamfilterError | None) -> None:
    """Mark the service as ready, as waiting for what the error names, or as broken if the database is lost."""
    lost = isinstance(error, DatabaseError) and error.lost
    problems.record(settings, "inbox", [f"T{str(error)[1:]}."] if lost else [])
    if error is None:
        service.ready()
    else:
        (service.broken if lost else service.waiting)(str(error))
