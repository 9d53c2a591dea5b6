"""The model store: immutable bundles and two pointers. Training moves `latest`; operators set `pin`, which wins."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from streamfilter.errors import ModelError
from streamfilter.model.member import Member
from streamfilter.model.store.bundle import Bundle, DamagedError
from streamfilter.model.store.storage import PARTIAL, open_storage, without_secrets
from streamfilter.model.store.training import TrainerState, Training

if TYPE_CHECKING:
    from streamfilter.model.model import Model
    from streamfilter.model.store.packing import Packed

_VERSION = re.compile(r"v(\d+)-[0-9a-f]{8}")
_SUFFIX = ".bundle"
_LATEST, _PIN, _STATE = "latest", "pin", "trainer.json"
_STORE_FILE = re.compile(rf"({_LATEST}|{_PIN}|{_STATE}|{_VERSION.pattern}{_SUFFIX})\.")


class Summary(NamedTuple):
    """What a bundle's manifest says, without its arrays."""

    version: str
    published_at: float
    size: int
    members: tuple[Member, ...]
    info: dict[str, Any]


class ModelStore:
    """Versioned models in a folder or at an fsspec URL. A version, `v12-3fa9c2d1`, is a serial number and a hash."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._storage = open_storage(os.fspath(location))
        self.location = without_secrets(os.fspath(location))

    def versions(self) -> list[str]:
        """The stored versions, oldest first."""
        names = (name.removesuffix(_SUFFIX) for name in self._storage.names() if name.endswith(_SUFFIX))
        return sorted(filter(_VERSION.fullmatch, names), key=lambda version: (serial(version), version))

    def latest(self) -> str | None:
        return self._pointer(_LATEST)

    def pinned(self) -> str | None:
        return self._pointer(_PIN)

    def current(self) -> str | None:
        """The version that filters should use."""
        return self.pinned() or self.latest()

    def resolve(self, name: str) -> str:
        """The version that a person means by `v12-3fa9c2d1`, `v12`, `12` or `latest`."""
        name = name.strip().lower()
        wanted = self.latest() if name == _LATEST else name
        found = [v for v in self.versions() if wanted in (v, f"v{serial(v)}", str(serial(v)))]
        if len(found) != 1:
            problem = f"could be {' or '.join(found)}" if found else f"is not in {self.location}"
            raise ModelError(f"model {name!r} {problem}: see `streamfilter models list`")
        return found[0]

    def load(self, version: str | None = None) -> "Model":
        """Read and verify a version, by default the current one. Its `info` gains `published_at`, in epoch seconds."""
        with self._open(version) as (bundle, _):
            return bundle.model()

    def describe(self, version: str | None = None) -> Summary:
        """Read a manifest alone."""
        with self._open(version) as (bundle, size):
            return Summary(bundle.version, bundle.published_at, size, bundle.members(), bundle.info())

    def publish(self, model: "Model") -> str:
        """Store a model and point `latest` at it. Readers see the old model or the new, never a part."""
        packed = _pack(model)
        with self._storage.locked():
            version = self._write(packed, max(map(serial, self.versions()), default=0) + 1, time.time())
            self._point(_LATEST, version)
        return version

    def pin(self, version: str) -> str:
        """Serve this version, whatever is trained later. It must load. Returns its full name."""
        version = self.resolve(version)
        with self._storage.locked():
            self._point(_PIN, self.load(version).version)
        return version

    def unpin(self) -> None:
        """Serve `latest` again."""
        self._point(_PIN, None)

    def before(self, version: str) -> Iterator[str]:
        """The versions older than this one, newest first."""
        return (older for older in reversed(self.versions()) if serial(older) < serial(version))

    def rollback(self) -> str:
        """Pin the newest sound version that is older than the current one."""
        current = self._require_current()
        for version in self.before(current):
            with suppress(DamagedError):
                return self.pin(version)
        raise ModelError(f"{self.location} has no sound model older than {current} to roll back to")

    def prune(self, keep: int, days: int = 0) -> list[str]:
        """Delete old versions, and return them. The newest `keep` stay, and those that a pointer names.

        So does the last of each of the latest `days` days that have one: a busy hour must not leave no way back.
        """
        if not self._storage.names():
            return []
        with self._storage.locked():
            needed = {self.latest(), self.pinned(), *self._last_of_days(days)}
            old = [version for version in self.versions()[::-1][keep:] if version not in needed]
            for version in old:
                self._storage.remove(version + _SUFFIX)
            self._remove_partial_files()
        return old

    def erase(self, *mp_ids: str) -> list[str]:
        """Replace every bundle that holds these members with one that does not, and return the versions removed.

        A replacement keeps its serial number and its pointers. A damaged bundle cannot be rewritten, so it is deleted,
        and its pointers fall back. An erasure that was cut short is completed by the next.
        """
        if not self._storage.names():
            return []
        removed, sound = [], None
        with self._storage.locked():
            for version in self.versions():
                with suppress(DamagedError):
                    sound = self._without(version, frozenset(mp_ids))
                if sound != version:
                    for pointer in (_LATEST, _PIN):
                        if self._pointer(pointer) == version:
                            self._point(pointer, sound)
                    self._storage.remove(version + _SUFFIX)
                    removed.append(version)
            self._remove_partial_files()
        return removed

    def last_training(self) -> Training | None:
        """How the trainer service's last attempt ended, and why."""
        return self.trainer_state().training

    def trainer_state(self) -> TrainerState:
        """What the trainer service remembers across restarts."""
        saved = self._read(_STATE)
        return TrainerState() if saved is None else TrainerState.read(saved, f"{self.location}/{_STATE}")

    def save_trainer_state(self, state: TrainerState) -> None:
        with self._storage.locked():
            self._storage.write(_STATE, [state.dump()])

    def _last_of_days(self, days: int) -> list[str]:
        last: dict[float, str] = {}
        for version in self.versions() if days else ():
            with suppress(DamagedError), self._open(version) as (bundle, _):
                last[bundle.published_at // 86_400] = version
        return [last[day] for day in sorted(last)[::-1][:days]]

    def _without(self, version: str, mp_ids: frozenset[str]) -> str:
        with self._open(version) as (bundle, _):
            if mp_ids.isdisjoint(member.id for member in bundle.members()):
                return version
            model = bundle.model()
        return self._write(_pack(model.without(mp_ids)), serial(version), bundle.published_at)

    def _write(self, packed: "Packed", number: int, published_at: float) -> str:
        version = f"v{number}-{packed.digest[:8]}"
        self._storage.write(version + _SUFFIX, packed.chunks(published_at))
        return version

    def _remove_partial_files(self) -> None:
        """Remove what killed writers left."""
        for name in self._storage.names():
            if name.endswith(PARTIAL) and _STORE_FILE.match(name):
                self._storage.remove(name)

    def _require_current(self) -> str:
        if (version := self.current()) is None:
            raise ModelError(f"there is no model in {self.location}: run `streamfilter train`, or start the trainer")
        return version

    @contextmanager
    def _open(self, name: str | None) -> Iterator[tuple[Bundle, int]]:
        version = self._require_current() if name is None else name if _VERSION.fullmatch(name) else self.resolve(name)
        try:
            with self._storage.open(version + _SUFFIX) as file:
                file.seek(0, os.SEEK_END)
                size = file.tell()
                yield Bundle(file, version), size
        except FileNotFoundError:
            raise ModelError(f"model {version} is not in {self.location}: see `streamfilter models list`") from None

    def _read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError), self._storage.open(name) as file:
            return file.read()
        return None

    def _pointer(self, name: str) -> str | None:
        if (content := self._read(name)) is None:
            return None
        if not _VERSION.fullmatch(version := content.decode(errors="replace").strip()):
            cure = "run `streamfilter models unpin`" if name == _PIN else "train again, or pin a version"
            raise DamagedError(f"the pointer {self.location}/{name} does not name a version: {cure}")
        return version

    def _point(self, name: str, version: str | None) -> None:
        if version is None:
            self._storage.remove(name)
        else:
            self._storage.write(name, [f"{version}\n".encode()])


def _pack(model: "Model") -> "Packed":
    from streamfilter.model.store.packing import Packed  # loads numpy, which looking at a store does not need

    return Packed(model)


def serial(version: str) -> int:
    """A version's serial number: 12 for `v12-3fa9c2d1`."""
    return int(version[1:].partition("-")[0])
