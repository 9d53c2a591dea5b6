"""A process with limits on its memory and time, for readers that have none of their own.

A small PDF can unpack to gigabytes, or crash PDFium. Here such a file costs only itself, where it would otherwise
stop a service again at every start. Calls take turns, which PDFium needs too: it is not thread-safe.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from streamfilter.errors import RecordError
from streamfilter.ingest.limits import MB, WORKER_BYTES, WORKER_SECONDS

T = TypeVar("T")
_lock = threading.Lock()
_workers: dict[int, subprocess.Popen[bytes]] = {}
"""By the id of the process that started it, since a forked child must not share its parent's."""


def in_worker(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in the worker, which is started when first needed. Raises what the function raises."""
    with _lock:
        worker = _running()
        assert worker.stdin
        assert worker.stdout
        try:
            pickle.dump((WORKER_BYTES, WORKER_SECONDS, function, arguments), worker.stdin)
            worker.stdin.flush()
            result: T | Exception = pickle.load(worker.stdout)
        except (EOFError, pickle.UnpicklingError, BrokenPipeError):
            result = MemoryError()
        except BaseException:  # interrupted, so its answer would be taken for the next file's
            _stop()
            raise
        if isinstance(result, MemoryError):
            _stop()
            limit = f"{WORKER_BYTES // MB:,} MB of memory or {WORKER_SECONDS} s"
            raise RecordError(f"it is damaged, or needs more than the limit of {limit}")
    if isinstance(result, Exception):
        raise result
    return result


def _running() -> subprocess.Popen[bytes]:
    worker = _workers.get(os.getpid())
    if not worker or worker.poll() is not None:
        _stop()
        worker = _workers[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # a signal to stop is for the parent, which finishes its file first
        )
    return worker


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        with suppress(OSError), worker:
            worker.kill()


def _serve() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it ends with its input, and must not fail a sound file before
    with suppress(EOFError, BrokenPipeError):
        while True:
            memory, seconds, function, arguments = pickle.load(sys.stdin.buffer)
            _limit(memory, seconds)
            try:
                result: Any = function(*arguments)
            except Exception as error:
                result = error
            del arguments
            pickle.dump(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _limit(memory: int, seconds: int) -> None:
    """Time is processor time, so that a busy machine refuses no more than a quiet one."""
    if sys.platform == "linux":
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # the system's own limit is lower
            resource.setrlimit(resource.RLIMIT_AS, (memory, resource.getrlimit(resource.RLIMIT_AS)[1]))


if __name__ == "__main__":
    _serve()
