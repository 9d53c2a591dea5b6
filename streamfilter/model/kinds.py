"""The classes that a bundle may name. A manifest can make the loader build these and nothing else."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import streamfilter.model
from streamfilter.text import Analysis, Vocabulary

_Class = TypeVar("_Class", bound=type)
_KINDS: dict[str, type] = {"analysis": Analysis, "vocabulary": Vocabulary}


def stored(kind: str) -> Callable[[_Class], _Class]:
    """Let bundles hold this frozen dataclass. The name and the fields are part of the bundle format."""

    def register(cls: _Class) -> _Class:
        _KINDS[kind] = cls
        return cls

    return register


@cache
def kinds() -> dict[str, type]:
    """Every stored class of this package, by its name in manifests."""
    for module in pkgutil.walk_packages(streamfilter.model.__path__, "streamfilter.model."):
        importlib.import_module(module.name)
    return _KINDS
