"""Runs `Models` in a child process that ends after each piece of work, so that an idle trainer holds little memory."""

import os
import secrets
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from importlib.metadata import version
from multiprocessing.connection import Connection, Pipe
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any, cast

from streamfilter.errors import ModelError
from streamfilter.runtime import Service
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from trainer.service.models import Models

_POLL_SECONDS = 0.2
_SAVING_SECONDS = 60


class Stopped(BaseException):
    """Unwinds a call when the service stops. It is no `Exception`, so that nothing takes it for a failure."""


class ModelProcess:
    """Calls to `models` start the child if need be, and `rest` ends it. It keeps its earlier work in a file."""

    def __init__(self, settings: Settings, service: Service) -> None:
        self._settings, self._service, self._files = settings, service, ExitStack()
        self._kept, self.texts = (self._files.enter_context(_temporary_file(settings)) for _ in range(2))
        """`texts` is for the texts of speeches. The child can read it."""
        self._hash_seed = str(secrets.randbelow(2**32 - 1) + 1)
        """Each child has the same, since a fitter knows texts by their hashes."""
        self._release = version("streamfilter")
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self.models = cast("Models", _Proxy(self._call))

    def rest(self) -> None:
        """Let the child save its work and end."""
        if self._child:
            process, connection = self._child
            with suppress(OSError, subprocess.TimeoutExpired):
                connection.send(None)
                if not self._service.stopping.is_set():
                    connection.poll(_SAVING_SECONDS)  # it closes its end when it has saved
                    process.wait(_POLL_SECONDS * 10)
            self._end()

    def close(self) -> None:
        with self._files:
            self._end()

    def _call(self, name: str, *arguments: object) -> Any:
        self._child = self._child or self._start()
        try:
            kind, value = self._exchange(self._child[1], (self._settings, name, arguments))
        except (EOFError, OSError):
            status = self._end()
            if self._service.stopping.is_set():
                raise Stopped from None
            raise ModelError(
                f"the process that builds models ended with status {status}. Check that it has enough memory"
            ) from None
        if kind == "error":
            raise value
        return value

    def _exchange(self, connection: Connection, call: object) -> tuple[str, Any]:
        connection.send(call)
        while not self._service.stopping.is_set():
            if connection.poll(_POLL_SECONDS):
                kind, value = connection.recv()
                if kind != "progress":
                    return kind, value
                self._service.beat()
        raise Stopped

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = Pipe()
        with theirs:
            descriptors = theirs.fileno(), self._kept.fileno()
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "trainer.service.child", *map(str, descriptors), self._release],
                stdin=subprocess.PIPE,
                pass_fds=(*descriptors, self.texts.fileno()),
                env=os.environ | {"PYTHONHASHSEED": self._hash_seed, "PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,  # Ctrl-C is for the trainer, which then ends the child
            )
        return process, ours

    def _end(self) -> int | None:
        """End the child, and return its status. Work that it did not save in good order may be out of date."""
        if self._child is None:
            return None
        (process, connection), self._child = self._child, None
        with connection, process:
            process.kill()
        if process.returncode:
            self._kept.truncate(0)
        return process.returncode


class _Proxy:
    """Turns each call of a method into `call(name, *arguments)`."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, name)


def _temporary_file(settings: Settings) -> IO[bytes]:
    """It has no name, so it goes when the trainer does. The data folder is preferred, since `/tmp` may be memory."""
    try:
        return TemporaryFile(dir=settings.data_dir)
    except OSError:
        return TemporaryFile()
