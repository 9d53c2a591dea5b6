"""Starts and stops what surrounds a service's loop: logs, signals and the monitoring port."""

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client.metrics import disable_created_metrics

from streamfilter.compiler_process import compiling_apart
from streamfilter.errors import SettingsError
from streamfilter.runtime.logs import structured_logs
from streamfilter.runtime.memory import release_when_idle, use_one_heap
from streamfilter.runtime.registry import ServiceRegistry
from streamfilter.runtime.service import Service
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

STOP_SECONDS = 20
"""How long a supervised service may take to stop before it is killed."""
_ACCEPT_SECONDS = 60 if sys.platform == "linux" else 0.5
"""How often the monitoring port's idle thread looks whether it should stop."""


@contextmanager
def running(name: str, settings: Settings, *, listen: bool = True) -> Iterator[Service]:
    """Run a service in the block. With `listen=False` the caller serves `service.answer(path)` on its own port.

    Logs and signals belong to the process, so they are left alone unless this is its main thread.
    """
    disable_created_metrics()  # type: ignore[no-untyped-call]
    service = Service(name, stall_seconds=settings.stall_seconds)
    peers = ServiceRegistry.inherited()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(structured_logs(name, settings))
            stack.enter_context(_stopped_by_signals(service))
            use_one_heap()
            if name != "run":  # it forks, so it starts no thread
                stack.enter_context(compiling_apart())
                threading.Thread(target=release_when_idle, args=[service], daemon=True).start()
        if listen:
            # The services of a `run` share their settings, and its port belongs to the one that answers for all.
            address = ("127.0.0.1", 0) if peers else (settings.host, settings.port or 0)
            service.port = stack.enter_context(_listening(service, *address))
        if peers:
            threading.Thread(target=_stop_with_parent, args=[service], daemon=True).start()
            if listen:
                peers.register(name, service.port)
            else:
                service.peers = peers
        log.info("started", extra={"pid": os.getpid()} | ({"port": service.port} if listen else {}))
        try:
            yield service
        finally:
            service.stopping.set()
        log.info("stopped")


def listen(host: str, port: int) -> socket.socket:
    """A listening TCP socket. Port 0 takes a free one."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SettingsError(f"cannot listen on {host}:{port}: {error.strerror}. Change --host or --port") from None
    # asyncio sets this only on sockets that name their protocol. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _stopped_by_signals(service: Service) -> Iterator[None]:
    def stop(number: int, _: object) -> None:
        if number == signal.SIGINT and service.stopping.is_set():
            raise KeyboardInterrupt
        # The handler may interrupt `stopping.wait` while that holds the event's lock, so another thread sets it.
        threading.Thread(target=service.stopping.set).start()

    previous = {number: signal.signal(number, stop) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _stop_with_parent(service: Service) -> None:
    """Stop when the supervisor ends. It holds the other end of standard input, which closes even if it is killed."""
    os.read(sys.stdin.fileno(), 1)
    service.stopping.set()
    time.sleep(STOP_SECONDS)
    os._exit(1)


@contextmanager
def _listening(service: Service, host: str, port: int) -> Iterator[int]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body, content_type = service.answer(self.path.partition("?")[0])
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_: object) -> None:
            """Probes come every few seconds, and would drown the log."""

    class Server(ThreadingHTTPServer):
        def handle_error(self, *_: object) -> None:
            level = logging.DEBUG if isinstance(sys.exception(), ConnectionError) else logging.ERROR
            log.log(level, "a monitoring request failed", exc_info=True)

    with Server((host, port), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = listen(host, port)
        threading.Thread(target=server.serve_forever, args=[_ACCEPT_SECONDS], daemon=True).start()
        try:
            yield server.socket.getsockname()[1]
        finally:
            with suppress(OSError):  # on Linux this wakes the server at once
                server.socket.shutdown(socket.SHUT_RDWR)
            server.shutdown()
