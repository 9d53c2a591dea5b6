"""Runs the site under uvicorn until the service is stopped."""

import logging
import socket
import threading

import uvicorn

from streamfilter.errors import SettingsError
from streamfilter.runtime import Service
from streamfilter.settings import Settings
from streamfilter.settings.offices import WEB_PORT
from streamfilter.web.app import create_app
from streamfilter.web.state import Shared

log = logging.getLogger(__name__)


def serve(settings: Settings, service: Service) -> None:
    """Port 0 takes a free one, which is then in `service.port`."""
    with listen(settings.host, WEB_PORT if settings.port is None else settings.port) as listener:
        service.port = listener.getsockname()[1]
        with Shared(settings.model_copy(update={"port": service.port}), service) as shared:
            run(shared, listener)
    if shared.failure:
        raise shared.failure


def run(shared: Shared, listener: socket.socket) -> None:
    """Answer on the socket until the service is stopping."""
    # No access log: sign-in, feed and unsubscribe addresses hold secrets.
    options = {"log_config": None, "access_log": False, "server_header": False, "timeout_graceful_shutdown": 10}
    server = uvicorn.Server(uvicorn.Config(create_app(shared), lifespan="off", ws="none", **options))  # type: ignore[arg-type]

    def answer() -> None:
        try:
            server.run([listener])
        finally:
            shared.service.stopping.set()

    # Off the main thread, uvicorn leaves signals to the service.
    thread = threading.Thread(target=answer, name="http", daemon=True)
    thread.start()
    log.info("serving %s", shared.settings.site_url)
    shared.service.stopping.wait()
    server.should_exit = True
    thread.join()


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SettingsError(f"cannot listen on {host}:{port}: {error.strerror}. Change --host or --port") from None
    # asyncio sets this only on sockets that name their protocol. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
