"""The classes that a bundle may name. A manifest can make the loader build these and nothing else."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import streamfilter.model

_Class = TypeVar("_Class", bound=type)
_KINDS: dict[str, type] = {}


def stored(kind: str) -> Callable[[_Class], _Class]:
    """Let bundles hold this frozen dataclass. The name and the fields are part of the bundle format."""

    def register(cls: _Class) -> _Class:
        _KINDS[kind] = cls
        return cls

    return register


def class_of(kind: str) -> type | None:
    """The stored class of this name. One that is already imported is found without importing the rest."""
    return _KINDS.get(kind) or kinds().get(kind)


@cache
def kinds() -> dict[str, type]:
    """Every stored class of this package, by its name in manifests."""
    from streamfilter.text import Analysis, Vocabulary

    _KINDS.update(analysis=Analysis, vocabulary=Vocabulary)
    for module in pkgutil.walk_packages(streamfilter.model.__path__, "streamfilter.model."):
        importlib.import_module(module.name)
    return _KINDS
