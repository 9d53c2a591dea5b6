"""The default method."""

from trainer.auto.fitter import AutoFitter

__all__ = ["AutoFitter"]
