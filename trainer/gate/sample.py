"""The newest debates of a corpus, and how well a model's alerts match who spoke in them."""

from collections.abc import Sequence
from typing import NamedTuple

from streamfilter.arrays import Bools
from streamfilter.events import Document
from streamfilter.model.model import Model
from streamfilter.routing import Router
from trainer.corpus import Debate
from trainer.measures import f_measure, indicators

_OPENING_CHARACTERS = 5000
"""The gate reads no more of a text, which keeps it quick."""


class Routers:
    """Routes documents by the models under review. The checks overlap, so each model routes a document only once."""

    def __init__(self) -> None:
        self._routers: dict[int, Router] = {}
        """By the identity of the model, which its router keeps alive."""
        self._notified: dict[tuple[object, ...], set[str]] = {}

    def notified(self, model: Model, documents: Sequence[Document]) -> list[set[str]]:
        """Whom the router would notify of each document for the model's score, rather than for being named in it."""
        keys = [(id(model), one.id, one.title, one.text, one.tags, one.language) for one in documents]
        new = {key: one for key, one in zip(keys, documents, strict=True) if key not in self._notified}
        found = (set(routed.notifications) for routed in self._router(model).stream(new.values()))
        self._notified.update(zip(new, found, strict=True))
        return [self._notified[key] for key in keys]

    def audience_size(self, model: Model) -> int:
        """How many members the model can notify."""
        return int((self._router(model).audience.owners >= 0).sum())

    def _router(self, model: Model) -> Router:
        if id(model) not in self._routers:
            self._routers[id(model)] = Router.for_judging(model)
        return self._routers[id(model)]


class PairCounts(NamedTuple):
    """Counts of (debate, member) pairs, from which micro-F and skill follow. Stored in this order."""

    debates: float = 0
    true_positives: float = 0
    alerts: float = 0
    relevant: float = 0
    by_chance: float = 0
    """The true positives that the same alerts would get if they were dealt to debates at random."""

    @property
    def micro_f(self) -> float:
        return float(f_measure(self.true_positives, self.alerts, self.relevant))

    @property
    def skill(self) -> float:
        """Micro-F beyond chance: 1 is perfect, and 0 is knowing only who talks a lot."""
        room = (self.alerts + self.relevant) / 2 - self.by_chance
        return max(self.true_positives - self.by_chance, 0) / room if room > 1e-9 else 0.0

    def followed_by(self, newer: "PairCounts", window: int) -> "PairCounts":
        """These counts plus newer ones, with these faded so that about `window` debates count."""
        kept = min(1, max(window - newer.debates, 0) / self.debates) if self.debates else 0
        return PairCounts(*(kept * old + new for old, new in zip(self, newer, strict=True)))


class Alerts(NamedTuple):
    """Whom the router would notify of each debate of a sample."""

    speakers: Bools
    """Shaped (debates, the sample's speakers)."""
    per_debate: float
    """The mean number notified, speakers or not."""


class DebateSample:
    """Debates on which to judge models. Only those who speak in them are judged, so members who left do not count."""

    def __init__(self, debates: Sequence[Debate], routers: Routers) -> None:
        self._routers = routers
        self.speakers = sorted({mp_id for debate in debates for mp_id in debate.speakers})
        self.spoke = indicators((debate.speakers for debate in debates), self.speakers)
        whole = (debate.document() for debate in debates)
        self._documents = [each.model_copy(update={"text": (each.text or "")[:_OPENING_CHARACTERS]}) for each in whole]

    def alerts(self, model: Model) -> Alerts:
        return self._alerts(model, self._documents)

    def alerts_per_title(self, model: Model) -> float:
        """The mean number notified of a bare title, as an order paper shows it. Its thresholds may differ."""
        titles = [each.model_copy(update={"text": None}) for each in self._documents if each.title]
        return self._alerts(model, titles).per_debate if titles else 0.0

    def _alerts(self, model: Model, documents: Sequence[Document]) -> Alerts:
        sent = self._routers.notified(model, documents)
        return Alerts(indicators(sent, self.speakers), sum(map(len, sent)) / len(sent))

    def count(self, alerts: Alerts, rows: Bools | slice = slice(None), against: Alerts | None = None) -> PairCounts:
        """Compare alerts with who spoke, or with another model's alerts."""
        truth = self.spoke if against is None else against.speakers
        sent, wanted = alerts.speakers[rows], truth[rows]
        by_chance = float(sent.sum(axis=0) @ truth.mean(axis=0))
        return PairCounts(len(sent), int((sent & wanted).sum()), int(sent.sum()), int(wanted.sum()), by_chance)
