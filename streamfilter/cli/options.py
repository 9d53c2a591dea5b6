"""The flags that many commands share: those that override settings, and --format."""

import functools
import inspect
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


def flag(name: str, kind: Any, help: str, metavar: str | None = None) -> inspect.Parameter:
    """A flag for the setting `name`."""
    option = typer.Option(f"--{name.replace('_', '-')}", help=help, metavar=metavar, show_default=False)
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


CONFIG = flag("config", Path, "A TOML settings file. [default: streamfilter.toml, if present]", "FILE")
DATA_DIR = flag("data_dir", Path, "Where local state lives. [default: .streamfilter]", "DIR")
MODELS = flag("models", str, "The model store, a folder or URL. [default: DATA_DIR/models]", "DIR")
KAFKA = flag("kafka", str, "Kafka brokers. Without it, the embedded bus is used.", "HOST:PORT")
HOST = flag("host", str, "The address to listen on. [default: 127.0.0.1]", "ADDRESS")
PORT = flag("port", int, "The port to listen on.", "N")
LANGUAGE = flag("language", str, "The corpus's language, such as es. [default: detected]", "CODE")
METHOD = flag("method", str, "The training method. [default: auto]", "NAME")
SERVICE = (KAFKA, HOST, PORT)


class Format(StrEnum):
    """The values of --format: a table for people, or JSON Lines for programs."""

    table = "table"
    jsonl = "jsonl"


FormatFlag = Annotated[Format, typer.Option("--format", help="A table for people, or one JSON record a line.")]


def with_settings(*flags: inspect.Parameter) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these flags, plus --models, --data-dir and --config, merged into its `settings` parameter."""
    added = (*flags, MODELS, DATA_DIR, CONFIG)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            from streamfilter.cli.audit import record_command
            from streamfilter.settings import load_settings

            overrides = {parameter.name: arguments.pop(parameter.name) for parameter in added}
            settings, name = load_settings(**overrides), f"{command.__module__}.{command.__name__}"
            try:
                command(settings=settings, **arguments)
            except typer.Exit as stop:
                if stop.exit_code != 1:  # it did part of its work
                    record_command(settings, name, arguments)
                raise
            record_command(settings, name, arguments)

        return replace_parameter(run, "settings", added)

    return decorate


def replace_parameter(command: Callable[..., None], name: str, by: Iterable[inspect.Parameter]) -> Callable[..., None]:
    """Change the signature from which Typer makes a command's flags."""
    parameters = [*(own for own in inspect.signature(command).parameters.values() if own.name != name), *by]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
