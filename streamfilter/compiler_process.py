"""Compiles a service's loops in a process of their own: numba's compiler takes 100 MB, which it never gives back."""

import os
import pickle
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from typing import Any

_COMMAND = sys.executable, "-P", "-m", "streamfilter.compiler_process"
_LINGER_SECONDS = 5
"""The process ends after this long without a request. Starting it again costs a second or more."""

_service: int | None = None
_process: subprocess.Popen[bytes] | None = None


@contextmanager
def compiling_apart() -> Iterator[None]:
    """Within the block, `compile_apart` serves this process, though not its forks."""
    global _service
    _service = os.getpid() if sys.platform != "win32" else None
    try:
        yield
    finally:
        _service = None


def compile_apart(function: Callable[..., Any], signature: Any) -> bool:
    """Have a loop compiled into the cache on disk, and say whether it was. numba lets one thread ask at a time."""
    global _process
    if _service != os.getpid():
        return False
    with suppress(OSError):
        if _process is None or _process.returncode is not None:
            _process = _start()
        assert _process.stdin
        assert _process.stdout
        _process.stdin.write(pickle.dumps((f"{function.__module__}:{function.__qualname__}", signature)))
        return bool(_process.stdout.read(1))
    return False


def _start() -> subprocess.Popen[bytes]:
    """Whatever fails there is silent, since the caller then compiles the loop itself and meets the same error."""
    pipe = subprocess.PIPE
    process = subprocess.Popen(_COMMAND, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while select.select([sys.stdin], [], [], _LINGER_SECONDS)[0]:
        name, signature = pickle.load(sys.stdin.buffer)
        resolve_name(name).compile(signature)
        answers.write(b".")
        answers.flush()


if __name__ == "__main__":
    _serve()
