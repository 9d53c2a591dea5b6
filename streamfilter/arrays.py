"""Names for array types, and the decorator for the loops that are compiled."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = Any
"""A `scipy.sparse.csr_array`."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}


def compiled(function: _Function) -> _Function:
    """Compile on first use and cache on disk. The GIL is released, so other threads go on while it runs."""
    return cast(_Function, _Loop(function, nogil=True, **_OPTIONS))


class _Loop:
    """Stands in for a numba function, so that a process that never calls one does not load numba."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self._function, self._options = function, options

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._dispatcher(*arguments, **named)

    def compile(self, signature: Any) -> None:
        self._dispatcher.compile(signature)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks for when one compiled function calls another."""
        return self._dispatcher._numba_type_

    @functools.cached_property
    def _dispatcher(self) -> Any:
        from streamfilter.machine_code import cached_dispatcher

        return cached_dispatcher(self._function, **self._options)
