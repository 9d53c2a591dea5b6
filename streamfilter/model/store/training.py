"""What the trainer service leaves in the model store, for its next start and for `status`. It names no member."""

from typing import Literal, Self

from streamfilter.errors import ModelError, RecordError
from streamfilter.events import Record

_FORMAT = 1


class Training(Record):
    """How one attempt to build a model ended."""

    outcome: Literal["published", "refused", "failed"]
    reason: str
    """One sentence for the operator."""
    at: float
    """When it ended, in seconds since the epoch."""
    seconds: float = 0
    version: str | None = None
    """The model that it published."""
    inputs: str = ""
    """A digest of what it was given."""


class LiveFigures(Record):
    """Precision and recall in service: who was notified of documents, against who later spoke on them."""

    routed: int = 0
    linked: int = 0
    """How many of the routed documents were found again as debates."""
    precision: float | None = None
    recall: float | None = None

    @property
    def linked_share(self) -> float | None:
        return self.linked / self.routed if self.routed else None


class TrainerState(Record):
    """The content of `trainer.json`. Nothing in it is needed to rebuild a model."""

    format: int = _FORMAT
    training: Training | None = None
    live: LiveFigures = LiveFigures()
    restored_end: int | None = None
    """The end of a shorter interventions topic, as after a restore, that held all that the latest model has learnt."""
    reported: dict[str, tuple[int, float]] = {}  # noqa: RUF012 - pydantic copies defaults
    """For each `topic/partition`, the highest offset and timestamp of the records sent to the dead letters."""

    @classmethod
    def read(cls, saved: bytes, path: str) -> Self:
        try:
            state = cls.parse(saved)
        except RecordError as error:
            raise ModelError(f"{path} is damaged ({error}): delete it, and the trainer will write another") from None
        if state.format > _FORMAT:
            raise ModelError(
                f"{path} has format {state.format}, and this release reads {_FORMAT}: upgrade streamfilter"
            )
        return state
