"""Names for array types, and the decorator for the loops that are compiled."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = Any
"""A `scipy.sparse.csr_array`."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"cache": True, "error_model": "numpy", "fastmath": {"contract"}}


def compiled(function: _Function) -> _Function:
    """Compile on first use and cache on disk. The GIL is released, so other threads go on while it runs."""
    return cast(_Function, numba.njit(nogil=True, **_OPTIONS)(function))


def compiled_brief(function: _Function) -> _Function:
    """The same for a loop that runs once a document: handing the GIL over would take longer than it does."""
    return cast(_Function, numba.njit(**_OPTIONS)(function))
