"""The options for reading files: `--column`, `--dates`, `--encoding` and `--ocr`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from streamfilter.errors import SettingsError
from streamfilter.ingest.strings import digest

DateOrder = Literal["day-first", "month-first"]


@dataclass(frozen=True)
class ReadOptions:
    """What a user states about their files, where the files themselves do not show it."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For a record's field, the column or JSON key that holds it."""
    dates: DateOrder | None = None
    """How to read 01/02/2024, where the file's other dates do not tell."""
    encoding: str | None = None
    """Of tables, text and JSON. By default UTF-8. XML and HTML declare their own."""
    ocr: str | None = field(default=None, repr=False)
    """Tesseract's languages for scanned pages, such as `eng+spa`, or `off`. By default, all that are installed."""
    time_zone: str = field(default="UTC", repr=False)
    """The parliament's, for the date of a feed item or an email that gives its time in UTC."""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise SettingsError(f"{self.encoding!r} is no text encoding: try cp1252 or utf-16") from None

    def mark(self) -> str:
        """A hash of what might make a refused file readable. The ledger stores it, so it must stay the same."""
        return digest(self, self.ocr) if self.ocr else digest(self)


def column_mapping(pairs: Iterable[str]) -> dict[str, str]:
    """For each field, its column's name, from the values of `--column`."""
    mapping = {}
    for pair in pairs:
        name, _, column = pair.partition("=")
        if not column:
            raise SettingsError(f"write a column as FIELD=NAME, as in text=Speech, and not {pair!r}")
        mapping[name.strip().lower()] = column
    return mapping
