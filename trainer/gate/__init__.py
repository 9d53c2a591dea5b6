"""Builds a model, and refuses one that would make things worse."""

from trainer.gate.gate import Gate
from trainer.gate.review import RefusedError

__all__ = ["Gate", "RefusedError"]
