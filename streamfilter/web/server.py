"""Runs the site under uvicorn until the service is stopped."""

import logging
import socket
import threading

import uvicorn

from streamfilter.runtime import Service
from streamfilter.runtime.lifecycle import listen
from streamfilter.settings import Settings
from streamfilter.settings.offices import WEB_PORT
from streamfilter.web.app import create_app
from streamfilter.web.state import SiteState

log = logging.getLogger(__name__)


def serve(settings: Settings, service: Service) -> None:
    """Run the site. Port 0 takes a free one, which is then in `service.port`."""
    with listen(settings.host, WEB_PORT if settings.port is None else settings.port) as listener:
        service.port = listener.getsockname()[1]
        with SiteState(settings.model_copy(update={"port": service.port}), service) as state:
            run(state, listener)
    if state.failure:
        raise state.failure


def run(state: SiteState, listener: socket.socket) -> None:
    """Answer on the socket until the service is stopping."""
    # No access log: sign-in, feed and unsubscribe addresses hold secrets.
    options = {"log_config": None, "access_log": False, "server_header": False, "timeout_graceful_shutdown": 10}
    server = uvicorn.Server(uvicorn.Config(create_app(state), lifespan="off", ws="none", **options))  # type: ignore[arg-type]

    def answer() -> None:
        try:
            server.run([listener])
        finally:
            state.service.stopping.set()

    # Off the main thread, uvicorn leaves signals to the service.
    thread = threading.Thread(target=answer, name="http", daemon=True)
    thread.start()
    log.info("serving %s", state.settings.site_url)
    state.service.stopping.wait()
    server.should_exit = True
    thread.join()
