"""Builds a model, and refuses one that would make things worse."""

from typing import TYPE_CHECKING

from streamfilter.lazy import names_from
from trainer.gate.refusal import MIN_DEBATES, RefusedError

if TYPE_CHECKING:
    from trainer.gate.gate import Gate

__all__ = ["MIN_DEBATES", "Gate", "RefusedError"]

if not TYPE_CHECKING:  # it loads scipy
    __getattr__ = names_from(__name__, {"Gate": "gate"})
