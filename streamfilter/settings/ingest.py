"""The watched folder and the feeds."""

from streamfilter.settings.base import CommonSettings


class IngestSettings(CommonSettings):
    """The watched folder and the feeds."""
