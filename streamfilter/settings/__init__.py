"""Settings come from flags, then `STREAMFILTER_*` variables, then a TOML file. Each area declares its own."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from streamfilter.errors import SettingsError, describe
from streamfilter.settings.bus import BusSettings
from streamfilter.settings.ingest import IngestSettings
from streamfilter.settings.offices import OfficeSettings
from streamfilter.settings.services import ServiceSettings
from streamfilter.settings.trainer import TrainerSettings


class Settings(BaseSettings, OfficeSettings, IngestSettings, TrainerSettings, ServiceSettings, BusSettings):
    """Every setting, in one flat namespace."""

    model_config = SettingsConfigDict(env_prefix="STREAMFILTER_", env_ignore_empty=True, extra="forbid")


def load_settings(config: Path | None = None, **flags: object) -> Settings:
    """Merge the three sources. A flag that is None was not given."""
    path = config or Path(os.environ.get("STREAMFILTER_CONFIG") or "streamfilter.toml")
    wanted = path != Path("streamfilter.toml") or config or path.exists()
    try:
        from_file = tomllib.loads(path.read_text(encoding="utf-8-sig")) if wanted else {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read the settings file {path} as UTF-8 TOML: {error}") from None
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**from_file | EnvSettingsSource(Settings)() | given)
    except ValidationError as error:
        raise SettingsError(f"wrong setting in the flags, the environment or {path}: {describe(error)}") from None
