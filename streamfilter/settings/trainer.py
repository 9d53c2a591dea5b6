"""When and how the trainer rebuilds the model."""

from pydantic import Field

from streamfilter.settings.base import CommonSettings


class TrainerSettings(CommonSettings):
    """When and how the trainer rebuilds the model."""

    language: str | None = None
    """The language of records that name none, as an ISO 639 code. By default it is detected."""
    method: str = "auto"
    """The training method."""
    retrain_after: int = Field(default=500, ge=1)
    """Rebuild once this many interventions are new, corrected or deleted."""
    retrain_interval: float = Field(default=600, ge=0)
    """Rebuild once any change has waited this many seconds."""
    retrain_quiet: float = Field(default=5, ge=0)
    """An import counts as finished when nothing has changed for this many seconds."""
    keep_models: int = Field(default=10, ge=2)
    """How many versions the trainer keeps. A pinned one is never pruned."""
    gate: bool = True
    """Refuse a model that is clearly worse, or that would flood members. Off, only broken models are refused."""
    accept_lost_history: bool = False
    """Train even though the start of the interventions topic has been deleted."""
    live_window: int = Field(default=500, ge=1)
    """Live precision and recall cover this many of the latest routed documents that were debated."""
