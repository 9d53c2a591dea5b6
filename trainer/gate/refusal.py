"""What a caller of the gate must know of it, without the numerical libraries that the checks load."""

from streamfilter.errors import TrainingError

MIN_DEBATES = 50
"""A smaller corpus has too few to hold any out."""


class RefusedError(TrainingError):
    """The new model must not be served. The message says why, and names no member."""
