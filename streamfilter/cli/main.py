"""The `streamfilter` command. A subcommand's module is imported only when it is needed."""

import atexit
import gc
import os
import sys
from functools import cache
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from streamfilter.errors import exiting_on_error
from streamfilter.lazy import defer

_GROUP = "streamfilter.commands"
_COMMANDS = {
    "demo": "demo:demo",
    "run": "services:run",
    "score": "score:score",
    "explain": "explain:explain",
    "publish": "publish:publish",
    "retract": "retract:retract",
    "withdraw": "withdraw:withdraw",
    "convert": "convert:convert",
    "subscribe": "subscribe:subscribe",
    "status": "status:status",
    "members": "members:app",
    "models": "models:app",
    "token": "token:token",
    "replay": "replay:replay",
    "dead-letters": "dead_letters:app",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "compile": "compile:compile_",
    "filter": "services:filter_",
    "monitor": "services:monitor",
    "deliver": "services:deliver",
    "serve": "services:serve",
    "ingest": "services:ingest",
}
_UNUSED = "numpy.f2py", "numpy.testing", "yaml"
"""Slow to import, and never used here. `scipy.sparse` imports every part of numpy, and numba imports `yaml`."""


@cache
def _added_commands() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=_GROUP)}


def _target(name: str) -> str | None:
    return f"streamfilter.cli.{_COMMANDS[name]}" if name in _COMMANDS else _added_commands().get(name)


class _LazyGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS | _added_commands())

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        from streamfilter.cli.summaries import help_of

        def listed(name: str) -> Any:
            text = help_of(*str(_target(name)).split(":"))
            return TyperCommand(name, help=text) if text else self.get_command(ctx, name)

        TyperGroup(commands=[*map(listed, self.list_commands(ctx))]).format_commands(ctx, formatter)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if (path := _target(cmd_name)) is None:
            return None
        target = resolve_name(path)
        holder = typer.Typer(add_completion=False, rich_markup_mode=None)
        if isinstance(target, typer.Typer):
            holder.add_typer(target, name=cmd_name)
        else:
            holder.command(cmd_name)(target)
        return typer.main.get_group(holder).commands[cmd_name]


app = typer.Typer(
    cls=_LazyGroup, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("streamfilter"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Route parliamentary documents to the members who care, learnt from their speeches."""


def main() -> None:
    """Run the CLI. An error that the user can act on is one line on standard error."""
    # Our matrix products are small or sparse: more BLAS threads would only spin on the other services' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # loading libraries and records makes many objects and few cycles
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # it would look through every installed package
    defer(*_UNUSED)
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # its optional CLI loads Rich and Pygments
    atexit.register(gc.freeze)  # Python's last collections would walk and free it all, just before the system does
    with exiting_on_error():
        app(prog_name="streamfilter")
