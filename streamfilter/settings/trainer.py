"""When and how the trainer rebuilds the model."""

from typing import Annotated

from pydantic import AfterValidator, Field

from streamfilter.languages import checked_language
from streamfilter.settings.base import CommonSettings


class TrainerSettings(CommonSettings):
    """When and how the trainer rebuilds the model."""

    language: Annotated[str, AfterValidator(checked_language)] | None = None
    """The language of records that name none, as an ISO 639 code. By default it is detected."""
    method: str = "auto"
    """The training method."""
    beta: float | None = Field(default=None, gt=0)
    """How many times more recall matters than precision when thresholds are chosen. By default, the same."""
    retrain_after: int = Field(default=500, ge=1)
    """Rebuild once this many interventions are new, corrected or deleted."""
    retrain_interval: float = Field(default=300, ge=0)
    """Rebuild once any change has waited this many seconds."""
    retrain_quiet: float = Field(default=5, ge=0)
    """An import counts as finished when nothing has changed for this many seconds."""
    keep_models: int = Field(default=10, ge=2)
    """Pruning keeps this many of the newest versions, and a pinned one."""
    keep_model_days: int = Field(default=7, ge=0)
    """Pruning also keeps the last version of each of this many days on which one was published."""
    gate: bool = True
    """Refuse a model that is clearly worse, or that would flood members. Off, only broken models are refused."""
    history_start: int = Field(default=0, ge=0)
    """The trainer refuses an interventions topic that has lost records at or after this offset."""
    live_window: int = Field(default=500, ge=1)
    """Live precision and recall cover this many of the latest routed documents that were debated."""
