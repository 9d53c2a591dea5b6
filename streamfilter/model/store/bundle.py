"""The bundle: one file that holds a model as a JSON manifest plus arrays, with no pickle.

    {"bundle": "streamfilter", "format": 2, "crc32c": ...}     line 1: the format, and the checksum of line 2
    {"published_at": ..., "model": {"kind": "model", ...}}     line 2: the manifest
    ...                                                        the blocks: raw little-endian arrays, and lists of words

In the manifest, JSON scalars and lists stand for themselves. Every object is tagged by its first key: `kind` for a
stored dataclass, or `tuple`, `dict`, `pairs`, `float`, `array`, `csr` or `words`. Each block has its own checksum.
"""

import dataclasses
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

from crc32c import crc32c

from streamfilter.errors import ModelError
from streamfilter.model.kinds import class_of
from streamfilter.model.member import Member

if TYPE_CHECKING:
    from streamfilter.model.model import Model

FORMAT = 2
_MAX_HEADER_BYTES = 1024
_MAX_MANIFEST_BYTES = 2**26
_CHUNK_BYTES = 2**22
"""A remote file is copied through a buffer of this size, and other threads get their turn between chunks."""


class DamagedError(ModelError):
    """The bytes are not the ones that were written."""


class Bundle:
    """An open bundle. Only the blocks that are asked for are read, and its manifest alone needs no numpy."""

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
            self._migrations = _migrations(header["format"])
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

    def model(self) -> "Model":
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
                if (cls := class_of(kind)) is None:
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
                    self._arrays[key] = self._read_array(block, dtype, shape)
                return self._arrays[key]
            case {"csr": parts, "shape": shape}:
                from scipy.sparse import csr_array

                return csr_array(tuple(self._decode(parts)), shape=tuple(shape))
            case {"words": block}:
                return tuple(json.loads(self._read_array(block, "u1", [block["size"]]).tobytes()))
            case dict():
                raise ValueError("the manifest has an object without a tag")
        return node

    def _read_array(self, block: dict[str, int], type_code: str, shape: list[int]) -> Any:
        import numpy as np

        if (dtype := np.dtype(type_code)).kind not in "biuf" or math.prod(shape) * dtype.itemsize != block["size"]:
            raise ValueError("an array is not numeric, or not of its stated size")
        array, checksum = np.empty(shape, dtype), 0
        self._file.seek(self._start + block["offset"])
        for piece in pieces(raw(array)):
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


def _migrations(format: int) -> dict[str, Callable[..., object]]:
    if format > 1:
        return {}
    from streamfilter.model.store.migration import FORMAT_1

    return FORMAT_1


def raw(array: Any) -> memoryview:
    """A contiguous array's bytes."""
    return memoryview(array.reshape(-1).view("u1"))


def pieces(data: memoryview) -> Iterator[memoryview]:
    """The bytes in chunks."""
    return (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))
