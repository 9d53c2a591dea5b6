"""Gives memory that a process has freed back to the system. The C library would keep it for reuse."""

import ctypes
import gc
import sys
import time
from contextlib import suppress

from streamfilter.runtime.service import Service

_M_ARENA_MAX = -8
_LOOK_SECONDS = 3
_IDLE_SHARE = 0.03
"""A process that used less of a core than this since the last look is idle."""


def release_when_idle(service: Service) -> None:
    """Until the service stops, collect garbage and release free memory once after each spell of work."""
    used, worked = time.process_time(), True
    while not service.stopping.wait(_LOOK_SECONDS):
        if time.process_time() - used > _IDLE_SHARE * _LOOK_SECONDS:
            worked = True
        elif worked:
            for drop in service.caches:
                drop()
            gc.collect()
            release_free_memory()
            worked = False
        used = time.process_time()


def release_free_memory() -> None:
    _glibc("malloc_trim", 0)


def use_one_heap() -> None:
    """glibc would give each thread a heap of its own, whose free end `malloc_trim` leaves alone."""
    _glibc("mallopt", _M_ARENA_MAX, 1)


def _glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            getattr(ctypes.CDLL(None), function)(*arguments)
