"""Supplies the signal from a document's shape, which has nothing to learn."""

from streamfilter.model.auto.signals.shape import DocumentShape
from trainer.auto.examples import Examples


class ShapeFitter:
    """The same for every corpus."""

    def __init__(self, examples: Examples) -> None:
        pass

    def fit(self, known: int) -> DocumentShape:
        return DocumentShape()
