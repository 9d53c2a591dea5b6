"""All the services on one machine: what `run` does."""

import json
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec

from streamfilter.bus import open_bus
from streamfilter.errors import StreamfilterError, needs_extra
from streamfilter.events import Record
from streamfilter.ops.forking import ForkedProcess, can_fork
from streamfilter.ops.supervisor import supervising
from streamfilter.runtime.lifecycle import running
from streamfilter.runtime.memory import release_free_memory
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

_WEB_LIBRARIES = ("alembic", "fastapi", "httpx", "jinja2", "sqlalchemy", "standardwebhooks", "uvicorn")
_PRELOADED = "filter.service", "delivery.service", "web.server", "ops.monitor", "machine_code"


def has_web() -> bool:
    """Whether the web extra is installed."""
    return all(map(find_spec, _WEB_LIBRARIES))


def has_inbox(settings: Settings) -> bool:
    """Whether there is an inbox database, and the web extra to read it with."""
    return has_web() and bool(settings.database_url or (settings.data_dir / "inbox.db").exists())


def run_system(
    settings: Settings, flags: Mapping[str, object], service_of: Callable[[str], Callable[[], object]]
) -> None:
    """Run every service that is installed and configured. They read the same sources of settings, and these flags."""
    web = has_web()
    names = ["filter", "trainer", "monitor", *["deliver", "serve"] * web, *["ingest"] * settings.ingest_configured]
    with running("run", settings, listen=not web) as service:
        with open_bus(settings):
            pass  # a wrong address or password is reported once, not by every service
        if not web:
            log.info("no inbox, API or deliveries: they need the web extra (pip install '.[web]')")
        elif can_fork():
            _prepare_to_fork(settings)
        mains = {name: service_of(name) for name in names}
        with supervising(names, os.environ | as_variables(flags), mains=mains) as supervisor:
            service.peers = supervisor.peers
            service.ready()
            while not service.stopping.wait(0.5):
                supervisor.check()
                service.beat()


def _prepare_to_fork(settings: Settings) -> None:
    """Load the libraries, so that they are in memory once. An import after the fork would copy many shared pages."""
    from streamfilter.inbox.database import Database
    from streamfilter.text.fingerprint import fingerprint

    def first_run() -> None:
        """Whichever process compiles, or creates the inbox, holds the libraries for that until it ends."""
        fingerprint(b"", b"")
        if not has_inbox(settings):
            with suppress(StreamfilterError, OSError), Database(settings) as database:  # the services will report it
                database.ping()

    with needs_extra("web"):
        for module in _PRELOADED:
            import_module(f"streamfilter.{module}")
    for record in Record.__subclasses__():
        record.model_rebuild()
    with ForkedProcess(first_run, "run", {}):
        pass
    fingerprint(b"", b"")  # loading any one compiled loop starts numba
    release_free_memory()


def as_variables(flags: Mapping[str, object]) -> dict[str, str]:
    """The flags that were given, as environment variables."""
    return {
        f"STREAMFILTER_{name.upper()}": json.dumps(value) if isinstance(value, list | tuple) else str(value)
        for name, value in flags.items()
        if value not in (None, (), [])
    }
