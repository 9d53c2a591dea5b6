"""Structured logs on standard error. Whatever a call passes as `extra` becomes fields."""

import datetime as dt
import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from streamfilter.settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class Formatter(logging.Formatter):
    """One line for each record: JSON for machines, or text for people."""

    def __init__(self, service: str, *, as_json: bool) -> None:
        super().__init__()
        self._service, self._as_json = service, as_json

    def format(self, record: logging.LogRecord) -> str:
        time = dt.datetime.fromtimestamp(record.created, dt.UTC)
        level, message = record.levelname.lower(), record.getMessage()
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        trace = self.formatException(record.exc_info) if record.exc_info else None
        if self._as_json:
            head = {
                "time": time.isoformat(timespec="milliseconds"),
                "level": level,
                "service": self._service,
                "logger": record.name,
                "message": message,
            }
            return json.dumps(head | fields | head | ({"exception": trace} if trace else {}), default=str)
        words = " ".join([message, *(f"{name}={value}" for name, value in fields.items())])
        # Ids and reasons come from users: they must not start a line of their own or steer the terminal.
        words = "".join(character if character.isprintable() else " " for character in words)
        line = f"{time.astimezone():%H:%M:%S} {self._service:<7} {level:<7} {words}"
        return f"{line}\n{trace}" if trace else line


@contextmanager
def structured_logs(service: str, settings: Settings) -> Iterator[None]:
    """Log for the length of the block. Libraries stay at warnings: below that they print URLs and credentials."""
    as_json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(service, as_json=as_json))
    handler.setLevel(settings.log_level.upper())
    for package in ("streamfilter", "trainer"):
        logging.getLogger(package).setLevel(handler.level)
    logging.root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.root.removeHandler(handler)
