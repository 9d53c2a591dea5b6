"""What every service needs, the filter and the monitor."""

import datetime as dt
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from streamfilter.settings.base import CommonSettings

_ANY_CASE = BeforeValidator(lambda value: str(value).lower())


class ServiceSettings(CommonSettings):
    """What every service needs, the filter and the monitor."""

    host: str = "127.0.0.1"
    """The address on which a service listens."""
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """The port for `/metrics`, `/healthz` and `/readyz`. Without it, a service with no pages logs a free one."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    """The least important messages that are logged."""
    log_format: Annotated[Literal["auto", "json", "text"], _ANY_CASE] = "auto"
    """`auto` is text on a terminal, and JSON Lines anywhere else."""
    stall_seconds: Annotated[float, Field(gt=0)] = 120
    """`/healthz` fails when a service's loop has made no progress for this long. A filter stuck in a batch exits."""
    instance: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,100}$")] | None = None
    """A filter's stable identity, which no other running filter may share. By default, host name and a number."""
    monitor_interval: Annotated[float, Field(gt=0, le=3600)] = 15
    """Seconds between the monitor's looks at the system."""
    recesses: tuple[tuple[dt.date, dt.date], ...] = ()
    """Each recess's first and last day, such as `[["2027-07-22", "2027-08-31"]]`. Silence then raises no alert."""

    @field_validator("recesses")
    @classmethod
    def _in_order(cls, recesses: tuple[tuple[dt.date, dt.date], ...]) -> tuple[tuple[dt.date, dt.date], ...]:
        if any(last < first for first, last in recesses):
            raise ValueError("a recess ends before it starts")
        return recesses

    def in_recess(self, start: float, end: float) -> bool:
        """Whether a recess touches the time between these two, in seconds since the epoch."""
        earliest, latest = dt.date.fromtimestamp(start), dt.date.fromtimestamp(end)
        return any(first <= latest and earliest <= last for first, last in self.recesses)
