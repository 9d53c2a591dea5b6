"""Runs services as child processes: restarts those that end, and leaves none behind."""

import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from streamfilter.errors import StreamfilterError
from streamfilter.ops.forking import ForkedProcess, can_fork
from streamfilter.runtime.lifecycle import STOP_SECONDS
from streamfilter.runtime.registry import FOLDER_VARIABLE, ServiceRegistry

log = logging.getLogger(__name__)

COMMAND = (sys.executable, "-P", "-m", "streamfilter")
"""-P keeps a folder named `trainer` in the user's working directory from being imported."""
_STEADY_SECONDS = 60
_LONGEST_PAUSE = 30
_ATTEMPTS = 3


@dataclass
class _Child:
    name: str
    process: subprocess.Popen[bytes] | ForkedProcess | None = None
    started: float = 0
    restart_at: float = 0
    quick_ends: int = 0
    errors: int = 0
    has_worked: bool = False


class Supervisor:
    """Keeps child processes running, if `check` is called a few times a second. Get one from `supervising`."""

    def __init__(
        self,
        names: Iterable[str],
        peers: ServiceRegistry,
        command: Sequence[str],
        env: Mapping[str, str],
        output: IO[bytes] | None,
        mains: Mapping[str, Callable[[], object]] | None,
    ) -> None:
        self.peers = peers
        self._children = [_Child(name) for name in names]
        self._command, self._output, self._mains = command, output, mains
        self._env = {**env, FOLDER_VARIABLE: str(peers.folder)}

    def check(self) -> None:
        """Start whatever is due. A service that has never worked and keeps failing is wrongly set up: that raises."""
        for child in self._children:
            if child.process is None:
                if time.monotonic() >= child.restart_at:
                    self._start(child)
            elif (status := child.process.poll()) is not None:
                self._ended(child, status)

    def stop(self) -> None:
        """Ask every service to finish its step, and kill those that take too long."""
        live = {child.name: child.process for child in self._children if child.process}
        for process in live.values():
            process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for name, process in live.items():
            with process:
                try:
                    process.wait(max(deadline - time.monotonic(), 0))
                except subprocess.TimeoutExpired:
                    log.warning("%s did not stop in %d s, and is killed", name, STOP_SECONDS)
                    process.kill()

    def _start(self, child: _Child) -> None:
        self.peers.register(child.name, None)
        child.process, child.started = self._process(child.name), time.monotonic()

    def _process(self, name: str) -> subprocess.Popen[bytes] | ForkedProcess:
        if self._mains and can_fork():
            return ForkedProcess(self._mains[name], name, self._env)
        # In a session of its own, a child does not get the terminal's Ctrl-C: it is stopped from here, once.
        return subprocess.Popen(
            [*self._command, name],
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            env=self._env,
            start_new_session=True,
        )

    def _ended(self, child: _Child, status: int) -> None:
        assert child.process is not None
        with child.process:
            child.process = None
        self.peers.register(child.name, None)
        if time.monotonic() - child.started > _STEADY_SECONDS:
            child.has_worked, child.quick_ends = True, 0
        child.errors += status > 0
        if child.errors == _ATTEMPTS and not child.has_worked:
            raise StreamfilterError(f"{child.name} failed {_ATTEMPTS} times on starting")
        pause = min(0.5 * 2 ** min(child.quick_ends, 10), _LONGEST_PAUSE)
        child.quick_ends += 1
        child.restart_at = time.monotonic() + pause
        log.error("%s ended with status %d, and restarts in %g s", child.name, status, pause)


@contextmanager
def supervising(
    names: Iterable[str],
    env: Mapping[str, str],
    *,
    output: IO[bytes] | None = None,
    command: Sequence[str] = COMMAND,
    mains: Mapping[str, Callable[[], object]] | None = None,
) -> Iterator[Supervisor]:
    """Run these commands for the length of the block, in this environment.

    Where it is safe, a fork that calls the name's function in `mains` stands in for the command. It writes to this
    process's own output.
    """
    with tempfile.TemporaryDirectory(prefix="streamfilter-run-") as folder:
        supervisor = Supervisor(names, ServiceRegistry(Path(folder)), command, env, output, mains)
        try:
            supervisor.check()
            yield supervisor
        finally:
            supervisor.stop()
