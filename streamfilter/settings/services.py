"""What every service needs, and the filter."""

from streamfilter.settings.base import CommonSettings


class ServiceSettings(CommonSettings):
    """What every service needs, and the filter."""

    host: str = "127.0.0.1"
    """The address on which a service listens."""
    port: int | None = None
    """The port for `/metrics`, `/healthz` and `/readyz`."""
