"""Starts a service by forking, so that all the services share one copy in memory of the libraries already loaded."""

import gc
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping

from streamfilter.errors import exiting_on_error

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


def can_fork() -> bool:
    """Other systems' libraries do not survive a fork, and nor does a lock that another thread holds."""
    return sys.platform == "linux" and threading.active_count() == 1


class ForkedProcess:
    """A child that calls `main` as a new process would, in a session of its own.

    It has the part of `subprocess.Popen` that the supervisor uses.
    """

    _open: set[int] = set()  # noqa: RUF012 - shared on purpose
    """Our ends of all the children's standard inputs. A child that kept one would hide our death from its sibling."""

    def __init__(self, main: Callable[[], object], name: str, env: Mapping[str, str]) -> None:
        self._name = name
        theirs, self._input = os.pipe()
        self._open.add(self._input)
        self._process = multiprocessing.get_context("fork").Process(target=self._run, args=[main, env, theirs])
        gc.freeze()  # a collection writes to every object that it visits, which would copy their pages
        # Until the child has reset its handlers, a signal to it would run ours, and be lost.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
            os.close(theirs)
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._open.remove(self._input)
        os.close(self._input)
        self._process.join()
        self._process.close()

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float) -> None:
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._name, timeout)

    def _run(self, main: Callable[[], object], env: Mapping[str, str], standard_input: int) -> None:
        os.setsid()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        for descriptor in self._open:
            os.close(descriptor)
        sys.stdin = os.fdopen(standard_input)
        logging.root.handlers.clear()
        os.environ["SPT_NOENV"] = "1"  # or setproctitle would write over the environment
        from setproctitle import setproctitle

        setproctitle(f"streamfilter {self._name}")  # so that `ps` tells the services apart
        os.environ.update(env)
        with exiting_on_error():
            main()
