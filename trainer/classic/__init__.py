"""The published methods, as one pipeline of choices."""

from trainer.classic.fitter import ClassicFitter

__all__ = ["ClassicFitter"]
