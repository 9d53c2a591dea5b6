"""Keeps the machine code of compiled loops on disk, and loads it without starting numba's compiler.

Unlike numba's own cache, it also reads a folder that it cannot write to, and code that was made for a portable
processor. It builds on numba's internals, so `pyproject.toml` allows one minor release of numba.
"""

import logging
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
from numba.core import caching
from numba.core.runtime import _nrt_python

from streamfilter.compiler_process import compile_apart
from streamfilter.processors import portable_processors

log = logging.getLogger(__name__)

_NOTE_SECONDS = 4
_NO_BITCODE = llvmlite.binding.parse_assembly("").as_bitcode()

# Cached code calls these. numba would register them only while compiling its runtime, which that code already holds.
for _name, _address in _nrt_python.c_helpers.items():
    llvmlite.binding.add_symbol(_name if _name.startswith("_") else f"NRT_{_name}", _address)


def cached_dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit` with `cache=True`, but with the cache below."""
    dispatcher = numba.njit(no_cfunc_wrapper=True, **options)(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT gives the function back
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Progress:
    """Says every few seconds that loops are being compiled: in a service's log, or else on a terminal."""

    def __init__(self) -> None:
        self._begun, self._next_note = 0, 0.0

    def begin(self) -> None:
        self._begun += 1
        if time.monotonic() < self._next_note:
            return
        self._next_note = time.monotonic() + _NOTE_SECONDS
        note = f"compiling loop {self._begun}" + " for this processor: later runs reuse the code" * (self._begun == 1)
        if log.hasHandlers():
            log.info(note)
        elif os.isatty(2):
            print(note, file=sys.stderr)


_progress = _Progress()


class _AnyLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """The last resort, where no folder can be written to. numba would refuse to run."""

    def ensure_cache_path(self) -> None:
        pass


class _Format(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _AnyLocator)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Format

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        first_choice = caching.UserProvidedCacheLocator if numba.config.CACHE_DIR else caching.InTreeCacheLocator
        folders = dict.fromkeys(
            [self._cache_path, first_choice(function, function.__code__.co_filename).get_cache_path()]
        )
        name, stamp = self._impl.filename_base, self._impl.locator.get_source_stamp()
        self._readable = [_Files(folder, name, stamp) for folder in folders]
        self._cache_file = self._readable[0]

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, and SciPy's BLAS."""
        if (found := self._find(signature, context)) is None:
            _progress.begin()
            if not isinstance(self._impl.locator, _AnyLocator) and compile_apart(self._py_func, signature):
                return self._find(signature, context)
        return found

    def _find(self, signature: Any, context: Any) -> Any:
        _, own, source = self._index_key(signature, context.codegen())
        others = [] if numba.config.CPU_NAME else [(own[0], name, "") for name in portable_processors()]
        for processor in [own, *others]:
            for files in self._readable:
                if (code := files.load((signature, processor, source))) is not None:
                    return self._rebuild(context, code)
        return None

    def _rebuild(self, context: Any, code: Any) -> Any:
        """Beside the machine code lies its LLVM bitcode, which is parsed only if a new loop calls this one."""
        (name, kind, (machine_code, bitcode)), description, *rest = code
        context.codegen()._engine._defined_symbols |= {
            description.llvm_func_name,
            description.llvm_cpython_wrapper_name,
        }
        result = self._impl.rebuild(context, ((name, kind, (machine_code, _NO_BITCODE)), description, *rest))
        result.library._get_module_for_linking = cache(partial(llvmlite.binding.parse_bitcode, bitcode))
        return result

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # the next run compiles it again
            super().save_overload(signature, result)


class _Files(caching.IndexDataCacheFile):  # type: ignore[misc]
    """One loop's files. Those that a power cut has left short, or that are another user's, count as missing."""

    def _load_index(self) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return super()._load_index()
        return {}

    def _load_data(self, name: str) -> Any:
        with suppress(EOFError, pickle.UnpicklingError), Path(self._data_path(name)).open("rb") as file:
            return _Unpickler(file).load()
        return None


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Each function in the code would import its module, whose globals only numba's object mode reads."""
        found = super().find_class(module, name)
        return (lambda _, *rest: found("builtins", *rest)) if name == "_rebuild_env" else found
