"""The bundle: one file that holds a model as a JSON manifest plus arrays, with no pickle.

    {"bundle": "streamfilter", "format": 2, "crc32c": ...}     line 1: the format, and the checksum of line 2
    {"published_at": ..., "model": {"kind": "model", ...}}     line 2: the manifest
    ...                                                        the blocks: raw little-endian arrays, and lists of words

In the manifest, JSON scalars and lists stand for themselves. Every object is tagged by its first key: `kind` for a
stored dataclass, or `tuple`, `dict`, `pairs`, `float`, `array`, `csr` or `words`. Each block has its own checksum.
"""

import dataclasses
import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from crc32c import crc32c
from scipy.sparse import csr_array

from streamfilter.errors import ModelError
from streamfilter.model.kinds import kinds
from streamfilter.model.model import Member, Model
from streamfilter.model.store.migration import FORMAT_1

FORMAT = 2
_MAX_HEADER_BYTES = 1024
_MAX_MANIFEST_BYTES = 2**26
_CHUNK_BYTES = 2**22
"""A remote file is copied through a buffer of this size, and other threads get their turn between chunks."""
_INLINE_WORDS = 64
"""Longer tuples of strings become blocks, so that listing a store reads no vocabulary."""


class DamagedError(ModelError):
    """The bytes are not the ones that were written."""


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
            yield from _pieces(block)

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
            node = {"array": self._block(_raw(laid_out)), "dtype": laid_out.dtype.str, "shape": list(array.shape)}
            self._arrays[id(array)] = array, node  # holding the array keeps its id from being used again
        return self._arrays[id(array)][1]

    def _block(self, data: memoryview) -> dict[str, int]:
        offset, self._size = self._size, self._size + len(data)
        self._blocks.append(data)
        return {"offset": offset, "size": len(data), "crc32c": crc32c(data)}


class Bundle:
    """An open bundle. Only the blocks that are asked for are read."""

    def __init__(self, file: IO[bytes], version: str) -> None:
        self._file, self.version = file, version
        self._arrays: dict[tuple[object, ...], Any] = {}
        with self._reporting_damage():
            header = json.loads(first := self._read_line(0, _MAX_HEADER_BYTES))
            if header["bundle"] != "streamfilter" or header["format"] < 1:
                raise ValueError("it is not a bundle")
            second = self._read_line(len(first), _MAX_MANIFEST_BYTES)
            if crc32c(second, header["format"] - 1) != header["crc32c"]:  # seeded, so that it covers the format too
                raise ValueError("the manifest fails its checksum")
            if header["format"] > FORMAT:
                raise self._newer(f"has format {header['format']}, and this release reads up to {FORMAT}")
            self._migrations = FORMAT_1 if header["format"] == 1 else {}
            self._start = len(first) + len(second)
            manifest = json.loads(second)
            self.published_at: float = manifest["published_at"]
            self._tree = manifest["model"]

    def info(self) -> dict[str, Any]:
        """How the model was made."""
        with self._reporting_damage():
            return dict(self._decode(self._tree["fields"]["info"]), published_at=self.published_at)

    def members(self) -> tuple[Member, ...]:
        with self._reporting_damage():
            return tuple(self._decode(self._tree["fields"]["members"]))

    def model(self) -> Model:
        """Read everything. Arrays are C-contiguous, aligned and writable."""
        with self._reporting_damage():
            model: Model = self._decode(self._tree)
        model.info["published_at"] = self.published_at
        return dataclasses.replace(model, version=self.version)

    def _decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self._decode(item) for item in node]
            case {"kind": kind, "fields": fields} if kind in self._migrations:
                return self._migrations[kind](**{name: self._decode(item) for name, item in fields.items()})
            case {"kind": kind, "fields": fields}:
                if (cls := kinds().get(kind)) is None:
                    raise self._newer(f"holds a '{kind}', which this release does not know")
                if unknown := fields.keys() - {field.name for field in dataclasses.fields(cls)}:
                    raise self._newer(f"gives '{kind}' a field '{min(unknown)}', which this release does not know")
                return cls(**{name: self._decode(item) for name, item in fields.items()})
            case {"tuple": items}:
                return tuple(self._decode(items))
            case {"dict": items}:
                return {key: self._decode(item) for key, item in items.items()}
            case {"pairs": pairs}:
                return dict(self._decode(pairs))
            case {"float": text}:
                return float(text)
            case {"array": block, "dtype": dtype, "shape": shape}:
                if (key := (block["offset"], dtype, *shape)) not in self._arrays:
                    self._arrays[key] = self._read_array(block, np.dtype(dtype), shape)
                return self._arrays[key]
            case {"csr": parts, "shape": shape}:
                return csr_array(tuple(self._decode(parts)), shape=tuple(shape))
            case {"words": block}:
                return tuple(json.loads(self._read_array(block, np.dtype(np.uint8), [block["size"]]).tobytes()))
            case dict():
                raise ValueError("the manifest has an object without a tag")
        return node

    def _read_array(self, block: dict[str, int], dtype: np.dtype[Any], shape: list[int]) -> Any:
        if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != block["size"]:
            raise ValueError("an array is not numeric, or not of its stated size")
        array, checksum = np.empty(shape, dtype), 0
        self._file.seek(self._start + block["offset"])
        for piece in _pieces(_raw(array)):
            if self._file.readinto(piece) != len(piece):  # type: ignore[attr-defined]
                raise ValueError("the file is cut short")
            checksum = crc32c(piece, checksum)
        if checksum != block["crc32c"]:
            raise ValueError(f"the block at byte {self._start + block['offset']:,} fails its checksum")
        return array

    def _read_line(self, start: int, limit: int) -> bytes:
        """Remote files have no `readline` with a limit."""
        self._file.seek(start)
        line = bytearray()
        while len(line) < limit and (chunk := self._file.read(min(limit, 2**16))):
            text, end, _ = chunk.partition(b"\n")
            line += text + end
            if end:
                return bytes(line)
        raise ValueError("the file is cut short, or is not a bundle")

    def _newer(self, what: str) -> ModelError:
        return ModelError(f"model {self.version} {what}: upgrade streamfilter to use it")

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            cause = error if type(error) is ValueError else "its header or manifest is malformed"
            raise DamagedError(
                f"model {self.version} is damaged ({cause}): train again, or run `streamfilter models rollback`"
            ) from error


def _line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def _raw(array: np.ndarray[Any, Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _pieces(data: memoryview) -> Iterator[memoryview]:
    return (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))
