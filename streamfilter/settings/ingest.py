"""The watched folders and the feeds."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, HttpUrl, PositiveFloat, model_validator
from pydantic_settings import NoDecode

from streamfilter.settings.base import CommonSettings


def _addresses(value: object) -> object:
    if isinstance(value, str):
        return json.loads(value) if value.lstrip().startswith("[") else value.split()
    return value


def _web_address(value: str) -> str:
    try:
        return str(HttpUrl(value))
    except ValueError:
        raise ValueError("a feed's address must be an http:// or https:// URL") from None


class IngestSettings(CommonSettings):
    """The watched folders and the feeds."""

    watch_documents: Path | None = None
    """A folder whose files are published as documents."""
    watch_interventions: Path | None = None
    """A folder whose files are published as interventions."""
    watch_settle: PositiveFloat = 5
    """Seconds for which a file must stay unchanged before it is read."""
    watch_columns: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """As `--column`, for tables in the watched folders: for a field, the column that holds it."""
    watch_dates: Literal["day-first", "month-first"] | None = None
    """As `--dates`, for the watched folders."""
    watch_encoding: str | None = None
    """As `--encoding`, for the watched folders."""
    feeds: Annotated[
        tuple[Annotated[str, AfterValidator(_web_address)], ...], NoDecode, BeforeValidator(_addresses)
    ] = ()
    """Addresses of RSS and Atom feeds. In a variable, put spaces between them."""
    feed_interval: PositiveFloat = 300
    """Seconds between two requests to a feed."""

    @property
    def ingest_configured(self) -> bool:
        return bool(self.watch_documents or self.watch_interventions or self.feeds)

    @model_validator(mode="after")
    def _folders_are_apart(self) -> Self:
        if self.watch_documents and self.watch_interventions:
            one, other = self.watch_documents.resolve(), self.watch_interventions.resolve()
            if one.is_relative_to(other) or other.is_relative_to(one):
                raise ValueError("watch_documents and watch_interventions must not lie one inside the other")
        return self
