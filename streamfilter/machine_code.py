"""Keeps the machine code of compiled loops on disk, and loads it without starting numba's compiler.

It builds on numba's internals, so `pyproject.toml` allows one minor release of numba.
"""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


def cached_dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit` with `cache=True`, but with the cache below."""
    dispatcher = numba.njit(**options)(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT gives the function back
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(self._cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, and SciPy's BLAS. Finished code needs only the runtime."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Files(IndexDataCacheFile):  # type: ignore[misc]
    def _load_data(self, name: str) -> Any:
        with Path(self._data_path(name)).open("rb") as file:
            return _Unpickler(file).load()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Each function in the code would import its module, whose globals only numba's object mode reads."""
        found = super().find_class(module, name)
        return (lambda _, *rest: found("builtins", *rest)) if name == "_rebuild_env" else found
