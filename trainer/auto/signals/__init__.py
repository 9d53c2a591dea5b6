"""Fitters of the default model's signals. To add a signal, add its fitter to `SIGNALS`."""

from collections.abc import Callable
from typing import Protocol

from streamfilter.model.auto.signals import Signal
from trainer.auto.examples import Examples
from trainer.auto.signals.activity import ActivityFitter
from trainer.auto.signals.phrases import LeadFitter, TitleFitter
from trainer.auto.signals.shape import ShapeFitter
from trainer.auto.signals.topics import TopicFitter
from trainer.auto.signals.words import WordFitter


class SignalFitter(Protocol):
    """Learns one signal from the examples that it was made with."""

    def fit(self, known: int) -> Signal:
        """The signal as the first `known` debates teach it. `known` only grows, so a fit may start from the last."""


SignalFactory = Callable[[Examples], SignalFitter]
SIGNALS: tuple[SignalFactory, ...] = (WordFitter, TitleFitter, LeadFitter, TopicFitter, ShapeFitter, ActivityFitter)
