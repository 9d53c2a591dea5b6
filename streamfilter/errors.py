"""Errors whose message is written for the user: what was wrong, where, and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class StreamfilterError(Exception):
    """The CLI prints the message, without a traceback, and exits with status 1."""


class SettingsError(StreamfilterError):
    """A setting or an option is wrong."""


class RecordError(StreamfilterError):
    """One record is unusable. The fault is the record's, so the others go on."""


class ModelError(StreamfilterError):
    """A model is missing, damaged or of an unknown format."""


class TrainingError(StreamfilterError):
    """The corpus or the method cannot give a model."""


class BusError(StreamfilterError):
    """The bus cannot be used as configured, or cannot be reached."""


def describe(error: "ValidationError") -> str:
    """One line that names each wrong field. It never repeats a value, which may be huge or secret."""
    problems = [
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ").replace("Value error, ", "")
        for problem in error.errors(include_input=False, include_url=False)[:5]
    ]
    return "; ".join(problems)


@contextmanager
def exiting_on_error() -> Iterator[None]:
    """End the process with one line on standard error, after an error that the user can act on."""
    try:
        yield
    except (StreamfilterError, OSError) as error:
        raise SystemExit(f"error: {error}") from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports: turn a missing optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SettingsError(
            f"this needs the '{extra}' extra ({error.name} is missing): run pip install '.[{extra}]' in the checkout"
        ) from error
