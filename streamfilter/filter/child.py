"""Calls a function in a forked process, so that a crash or a hang there cannot take the caller with it."""

import gc
import os
import signal
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Generic, NamedTuple, NoReturn, TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")
_TIMERS = {signal.SIGPROF: signal.ITIMER_PROF, signal.SIGALRM: signal.ITIMER_REAL}


class Limits(NamedTuple):
    """How long one call may take, in seconds."""

    cpu: float
    elapsed: float


class Failure(NamedTuple):
    """How a call failed."""

    summary: str
    """It never quotes an exception's message, which may hold a member's interests."""
    traceback: str = ""
    conclusive: bool = False
    """It used up its CPU time. Unlike a crash or a long wait, that cannot be the doing of another process."""


def map_in_child(
    function: Callable[[Item], Result], items: Sequence[Item], limits: Limits, waiting: Callable[[], object]
) -> tuple[list[Result], Failure | None]:
    """The results for the items before the first that fails, and its failure.

    `waiting` is called after each second without a result. If it raises, the child is killed.
    """
    ours, theirs = Pipe(duplex=False)
    with ours:
        with theirs:
            if (pid := os.fork()) == 0:
                _serve(function, items, limits, theirs)
        results: list[Result] = []
        try:
            with suppress(EOFError, OSError):  # the child has died
                while len(results) < len(items):
                    while not ours.poll(1):
                        waiting()
                    if isinstance(result := ours.recv(), Failure):
                        return results, result
                    results.append(result)
        finally:
            status = _end(pid)
    if len(results) == len(items):
        return results, None
    return results, Failure(_describe(status, limits), conclusive=status == -signal.SIGPROF)


class Child(Generic[Item, Result]):
    """A forked process that calls a function on each item that it is sent, until it is closed or its parent dies."""

    def __init__(self, function: Callable[[Item], Result], limits: Limits) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            if (pid := os.fork()) == 0:
                _serve(function, iter(theirs.recv, None), limits, theirs)
        self._pid = pid

    def send(self, item: Item) -> None:
        self._pipe.send(item)

    def receive(self, seconds: float) -> Result | None:
        """The result for the item sent, or None if it failed or is late. The child is then of no more use."""
        with suppress(EOFError, OSError):
            if self._pipe.poll(seconds) and not isinstance(result := self._pipe.recv(), Failure):
                return cast(Result, result)
        return None

    def close(self) -> None:
        self._pipe.close()
        _end(self._pid)


def _end(pid: int) -> int:
    """Kill a child, and give its exit status."""
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _serve(function: Callable[[Item], Result], items: Iterable[Item], limits: Limits, parent: Connection) -> NoReturn:
    try:
        # A child that outlived its parent must not hold its locks, its port or its connections.
        gc.freeze()  # nor collect the objects that own them
        os.closerange(3, parent.fileno())
        os.closerange(parent.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
        with suppress(OSError):  # if memory runs out, Linux should kill this process and no other
            Path("/proc/self/oom_score_adj").write_text("1000")
        # The kernel enforces the limits, since compiled code may never return to Python to run a handler.
        for number in _TIMERS:
            signal.signal(number, signal.SIG_DFL)
        for number in (signal.SIGINT, signal.SIGTERM):  # stopping is the parent's decision
            signal.signal(number, signal.SIG_IGN)
        for item in items:
            _set_timers(limits)
            result = function(item)
            _set_timers(Limits(0, 0))
            parent.send(result)
    except BaseException as error:
        parent.send(Failure(f"raised {type(error).__name__}", traceback.format_exc()))
    finally:
        os._exit(0)


def _set_timers(limits: Limits) -> None:
    for timer, seconds in zip(_TIMERS.values(), limits, strict=True):
        signal.setitimer(timer, seconds)


def _describe(status: int, limits: Limits) -> str:
    return {
        -signal.SIGPROF: f"took more than {limits.cpu:g} s of CPU time",
        -signal.SIGALRM: f"took more than {limits.elapsed:g} s",
        -signal.SIGKILL: "was killed, as when memory runs out",
    }.get(status) or (f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}")
