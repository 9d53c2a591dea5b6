"""The settings that every area builds on."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from streamfilter.descriptions import describe_fields


class CommonSettings(BaseModel):
    """Where state lives."""

    model_config = ConfigDict(
        frozen=True, json_schema_extra=describe_fields, hide_input_in_errors=True, defer_build=True
    )

    data_dir: Path = Path(".streamfilter")
    """Holds the embedded bus, the SQLite inbox and, by default, the models."""
    models: str | None = None
    """The model store: a folder or an fsspec URL. By default, `models` in the data folder."""

    @property
    def models_location(self) -> str:
        return self.models or str(self.data_dir / "models")
