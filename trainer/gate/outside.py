"""The gate's check that a model neither floods nor starves documents from outside the chamber."""

from collections.abc import Sequence
from typing import NamedTuple

from streamfilter.events import Document
from streamfilter.model.model import Model
from trainer.corpus import Debate
from trainer.gate.refusal import RefusedError
from trainer.gate.sample import Routers

_MIN_DOCUMENTS = 20
"""Fewer say too little about a share."""
_MIN_SPEECH_CHARACTERS = 200
"""A shorter speech is an interjection, which may rightly reach nobody."""
_EXCERPT_CHARACTERS = 1000
_TARGET_SHARE, _TARGET_MEMBERS = 0.02, 2
"""A document should reach this share of a large house, and about this many members of a small one."""
_FLOOD = 5
"""Times the target."""
_STARVED = 0.1
"""The share of real speeches that must reach somebody."""
_SUDDEN = 3
"""The factor by which the alerts may rise, or the reach fall, from one model to the next."""


class _Volume(NamedTuple):
    alerts: float
    """For each document."""
    reach: float
    """The share of the documents that reach somebody."""

    @classmethod
    def of(cls, notified: Sequence[set[str]]) -> "_Volume":
        sizes = list(map(len, notified))
        return cls(sum(sizes) / len(sizes), sum(map(bool, sizes)) / len(sizes))


def has_steady_volume(model: Model) -> bool:
    """Whether the model was calibrated for outside documents. Classic ones, and those of release 0.1.0, were not."""
    return "outside" in model.info


def _middle(speech: str) -> str:
    """An excerpt without the opening and closing formulas, by which a model would know chamber business."""
    return speech[len(speech) // 3 : 2 * len(speech) // 3][:_EXCERPT_CHARACTERS]


def _same_kind(one: Model, other: Model) -> bool:
    return (one.info.get("method"), has_steady_volume(one)) == (other.info.get("method"), has_steady_volume(other))


class OutsideCheck:
    """Judges on excerpts of speeches, with no title or date, and on documents that were lately published.

    The latter may all be junk, so they are only used to compare a model with the one in service.
    """

    def __init__(self, debates: Sequence[Debate], published: Sequence[Document], beta: float, routers: Routers) -> None:
        longest = (max(debate.speeches, key=lambda speech: len(speech.text)) for debate in debates)
        speeches = [
            Document.model_construct(id=speech.id, text=_middle(speech.text), language=speech.language)
            for speech in longest
            if len(speech.text) >= _MIN_SPEECH_CHARACTERS
        ]
        kinds = {"excerpts of speeches": speeches, "recent documents": published}
        self._kinds = {kind: documents for kind, documents in kinds.items() if len(documents) >= _MIN_DOCUMENTS}
        self._speeches, self._beta, self._routers = speeches, beta, routers
        self._speakers = sum(len(debate.speakers) for debate in debates) / len(debates)

    def check(self, model: Model, serving: Model | None = None) -> None:
        """Raise `RefusedError` for a volume far from the target, or from that of a like model in service."""
        members = self._routers.audience_size(model)
        # A speech may be taken for the debate that it is part of, and sent to as many as speak in one.
        target = max(_TARGET_SHARE * members, _TARGET_MEMBERS, self._speakers) * max(self._beta, 1)
        for kind, documents in self._kinds.items():
            new, steady = _Volume.of(self._routers.notified(model, documents)), has_steady_volume(model)
            old = (
                _Volume.of(self._routers.notified(serving, documents))
                if serving and _same_kind(model, serving)
                else None
            )
            flood = f"it would flood members with outside documents: of the {kind}, each alerts {new.alerts:.1f}"
            starved = f"it would starve outside documents: {new.reach:.0%} of the {kind} reach somebody"
            if steady and new.alerts > _FLOOD * target:
                raise RefusedError(f"{flood} of {members} members, where about {target:.0f} are expected")
            if steady and documents is self._speeches and new.reach < _STARVED:
                raise RefusedError(starved)
            if old and new.alerts > _SUDDEN * max(old.alerts, target):
                raise RefusedError(f"{flood} of {members} members, up from {old.alerts:.1f}")
            if old and old.reach * len(documents) >= _MIN_DOCUMENTS and new.reach < old.reach / _SUDDEN:
                raise RefusedError(f"{starved}, down from {old.reach:.0%}")
