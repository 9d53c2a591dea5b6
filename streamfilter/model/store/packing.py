"""Lays a model out as a bundle. `bundle.py` describes the format."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from crc32c import crc32c
from scipy.sparse import csr_array

from streamfilter.errors import ModelError
from streamfilter.model.kinds import kinds
from streamfilter.model.model import Model
from streamfilter.model.store.bundle import FORMAT, pieces, raw

_INLINE_WORDS = 64
"""Longer tuples of strings become blocks, so that listing a store reads no vocabulary."""


class Packed:
    """A model laid out for writing. It refers to the model's arrays, and copies none that is contiguous."""

    def __init__(self, model: Model) -> None:
        self._names = {cls: kind for kind, cls in kinds().items()}
        self._blocks: list[memoryview] = []
        self._size = 0
        self._arrays: dict[int, tuple[object, Any]] = {}
        info = {key: value for key, value in model.info.items() if key != "published_at"}
        self._tree = self._encode(dataclasses.replace(model, info=info))
        del self._tree["fields"]["version"]

    @property
    def digest(self) -> str:
        """The same for equal models, whenever they are published."""
        return hashlib.sha256(_line(self._tree)).hexdigest()

    def chunks(self, published_at: float) -> Iterator[bytes | memoryview]:
        """The file's bytes."""
        manifest = _line({"published_at": published_at, "model": self._tree})
        yield _line({"bundle": "streamfilter", "format": FORMAT, "crc32c": crc32c(manifest, FORMAT - 1)})
        yield manifest
        for block in self._blocks:
            yield from pieces(block)

    def _encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return self._encode(value.item())
            case float() if not math.isfinite(value):
                return {"float": repr(value)}
            case None | bool() | int() | float() | str():
                return value
            case np.ndarray() if value.dtype.kind in "biuf":
                return self._array(value)
            case csr_array():
                return {"csr": self._encode([value.data, value.indices, value.indptr]), "shape": list(value.shape)}
            case tuple() if len(value) > _INLINE_WORDS and all(isinstance(item, str) for item in value):
                return {"words": self._block(memoryview(_line(value)))}
            case tuple():
                return {"tuple": [self._encode(item) for item in value]}
            case list():
                return [self._encode(item) for item in value]
            case dict() if all(isinstance(key, str) for key in value):
                return {"dict": {key: self._encode(item) for key, item in value.items()}}
            case dict():
                return {"pairs": self._encode([list(pair) for pair in value.items()])}
        if (kind := self._names.get(type(value))) is None:
            raise ModelError(
                f"a bundle cannot hold a {type(value).__name__}: use numeric arrays, JSON values and @stored classes"
            )
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return {"kind": kind, "fields": {name: self._encode(getattr(value, name)) for name in names}}

    def _array(self, array: np.ndarray[Any, Any]) -> Any:
        if id(array) not in self._arrays:
            laid_out = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
            node = {"array": self._block(raw(laid_out)), "dtype": laid_out.dtype.str, "shape": list(array.shape)}
            self._arrays[id(array)] = array, node  # holding the array keeps its id from being used again
        return self._arrays[id(array)][1]

    def _block(self, data: memoryview) -> dict[str, int]:
        offset, self._size = self._size, self._size + len(data)
        self._blocks.append(data)
        return {"offset": offset, "size": len(data), "crc32c": crc32c(data)}


def _line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode() + b"\n"
