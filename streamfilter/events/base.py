"""What all records share: parsing, limits and field types."""

import datetime as dt
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from streamfilter.descriptions import describe_fields
from streamfilter.errors import RecordError, describe
from streamfilter.locales import N_

MAX_RECORD_BYTES = 16 * 2**20


def _day(value: object) -> object:
    """A timestamp counts as its day, and a blank as no date. Pydantic alone would read 2024 as a Unix time."""
    if value is None or isinstance(value, dt.date):
        return value.date() if isinstance(value, dt.datetime) else value
    try:
        return dt.datetime.fromisoformat(written).date() if (written := str(value).strip()) else None
    except ValueError:
        raise ValueError(N_("write the date as YYYY-MM-DD")) from None


def _several(value: object) -> object:
    return () if value is None else (value,) if isinstance(value, str) else value


Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=512, pattern=r"^[^\x00-\x1f]*$")]
Day = Annotated[dt.date | None, BeforeValidator(_day)]
# Without fail_fast, a list of a million wrong items would cost a gigabyte of error reports.
Ids = Annotated[tuple[Id, ...], Field(max_length=2000, fail_fast=True), BeforeValidator(_several)]
Phrases = Annotated[
    tuple[Annotated[str, StringConstraints(max_length=1000)], ...],
    Field(max_length=1000, fail_fast=True),
    BeforeValidator(_several),
]


class Record(BaseModel):
    """A frozen record of UTF-8 JSON. Unknown fields are ignored."""

    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, json_schema_extra=describe_fields, defer_build=True
    )

    @classmethod
    def parse(cls, value: bytes | None) -> Self:
        """Read one message or line, or raise `RecordError` with the reason."""
        if value is None:
            raise RecordError("the value is null")
        if len(value) > MAX_RECORD_BYTES:
            raise RecordError(f"the record has {len(value):,} bytes, and the limit is {MAX_RECORD_BYTES:,}")
        try:
            return cls.model_validate_json(value)
        except ValidationError as error:
            raise RecordError(describe(error)) from None

    def dump(self) -> bytes:
        """The record as JSON, without the fields that are null."""
        return self.__pydantic_serializer__.to_json(self, exclude_none=True)
