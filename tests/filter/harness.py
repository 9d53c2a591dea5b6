"""Runs services on threads, and commands in this process."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from typer.testing import CliRunner

from streamfilter.bus import Outgoing
from streamfilter.cli.main import app
from streamfilter.filter import GROUP
from streamfilter.filter.service import serve
from streamfilter.runtime import Service


def until(look, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := look()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def in_thread(loop, settings, stall_seconds=120, **options):
    """Yields the `Service`, whose `outcome` is the loop's future."""
    service = Service("test", stall_seconds=stall_seconds)
    with ThreadPoolExecutor(1) as pool:
        service.outcome = pool.submit(loop, settings, service, **options)
        try:
            yield service
        finally:
            service.stopping.set()
        service.outcome.result()


def filtering(settings, **options):
    return in_thread(serve, settings, **options)


def publish(bus, documents):
    bus.publish(Outgoing(bus.topics.documents, document.id, document.dump()) for document in documents)


def settle(bus, service):
    """Wait until the filter has committed everything."""
    until(lambda: service.outcome.done() or not any(bus.group_lag(bus.topics.documents, GROUP).values()))
    if service.outcome.done():
        service.outcome.result()


def read(bus, topic, kind=None):
    with bus.reader(topic) as reader:
        return [kind.parse(message.value) if kind else message for message in reader.drain()]


def variables(settings):
    """The environment in which a command gets these settings."""
    given = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return {f"STREAMFILTER_{name.upper()}": str(value) for name, value in given.items()}


def command(settings, *arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), env=variables(settings), catch_exceptions=False)
