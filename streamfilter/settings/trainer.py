"""When and how the trainer rebuilds the model."""

from streamfilter.settings.base import CommonSettings


class TrainerSettings(CommonSettings):
    """When and how the trainer rebuilds the model."""

    language: str | None = None
    """The language of records that name none, as an ISO 639 code. By default it is detected."""
    method: str = "auto"
    """The training method."""
