"""The newest debates of a corpus, and how well a model's alerts match who spoke in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Bools
from streamfilter.events import Document
from streamfilter.model.model import Model
from trainer.corpus import Debate
from trainer.measures import f_measure

_OPENING_CHARACTERS = 5000


class Tally(NamedTuple):
    """Counts of (debate, member) pairs."""

    debates: float = 0
    hits: float = 0
    alerts: float = 0
    spoke: float = 0
    lucky: float = 0
    """The hits that the same alerts would get if they were dealt to debates at random."""

    @property
    def micro_f(self) -> float:
        return float(f_measure(self.hits, self.alerts, self.spoke))

    @property
    def skill(self) -> float:
        """Micro-F beyond luck: 1 is perfect, and 0 is knowing only who talks a lot."""
        room = (self.alerts + self.spoke) / 2 - self.lucky
        return max(self.hits - self.lucky, 0) / room if room > 1e-9 else 0.0

    def then(self, newer: "Tally", window: int) -> "Tally":
        """Both together, with this one faded so that about `window` debates count."""
        kept = min(1, max(window - newer.debates, 0) / self.debates) if self.debates else 0
        return Tally(*(kept * old + new for old, new in zip(self, newer, strict=True)))


class Alerts(NamedTuple):
    """Whom a model would notify of each debate of a sample."""

    speakers: Bools
    """Shaped (debates, the sample's speakers). A speaker whom the model does not know gets nothing."""
    everyone: Bools
    """Shaped (debates, the model's members who are not dormant)."""

    @property
    def per_debate(self) -> float:
        return float(self.everyone.sum(axis=1).mean())


class Sample:
    """Only members who speak somewhere in the sample are judged, so those who have just left count for nothing."""

    def __init__(self, debates: Sequence[Debate]) -> None:
        self.debates = debates
        self.speakers = sorted({mp_id for debate in debates for mp_id in debate.speakers})
        self.spoke = np.array([[mp_id in debate.speakers for mp_id in self.speakers] for debate in debates])
        whole = (debate.document() for debate in debates)
        self._documents = [each.model_copy(update={"text": (each.text or "")[:_OPENING_CHARACTERS]}) for each in whole]

    def alerts(self, model: Model) -> Alerts:
        return self._alerts(model, self._documents)

    def alerts_per_title(self, model: Model) -> float:
        """An order paper shows titles alone, and a model may have other thresholds for them."""
        titles = [each.model_copy(update={"text": None}) for each in self._documents if each.title]
        return self._alerts(model, titles).per_debate if titles else 0.0

    def _alerts(self, model: Model, documents: Sequence[Document]) -> Alerts:
        scored = model.score(documents)
        reached = (scored.scores >= scored.thresholds) & scored.known[:, None]
        padded = np.pad(reached, ((0, 0), (0, 1)))
        columns = [model.columns.get(mp_id, -1) for mp_id in self.speakers]
        return Alerts(padded[:, columns], reached[:, [not member.dormant for member in model.members]])

    def tally(self, alerts: Alerts, rows: Bools | slice = slice(None), against: Alerts | None = None) -> Tally:
        """Compare alerts with who spoke, or with another model's alerts."""
        truth = self.spoke if against is None else against.speakers
        sent, wanted = alerts.speakers[rows], truth[rows]
        lucky = float(sent.sum(axis=0) @ truth.mean(axis=0))
        return Tally(len(sent), int((sent & wanted).sum()), int(sent.sum()), int(wanted.sum()), lucky)
