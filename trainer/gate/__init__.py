"""Builds a model, and refuses one that would make things worse."""

from trainer.gate.gate import Gate
from trainer.gate.record import RefusedError

__all__ = ["Gate", "RefusedError"]
