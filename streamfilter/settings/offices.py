"""The inbox database, email, webhooks and the web pages."""

from streamfilter.settings.base import CommonSettings


class OfficeSettings(CommonSettings):
    """The inbox database, email, webhooks and the web pages."""
