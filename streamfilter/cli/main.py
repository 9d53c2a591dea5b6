"""The `streamfilter` command. A subcommand's module is imported only when it is needed."""

import gc
import os
import sys
from importlib.metadata import EntryPoint, entry_points, version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from streamfilter.errors import StreamfilterError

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
    "filter": "services:filter_",
    "monitor": "services:monitor",
    "deliver": "services:deliver",
    "serve": "services:serve",
    "ingest": "services:ingest",
}


def _commands() -> dict[str, EntryPoint]:
    own = {name: EntryPoint(name, f"streamfilter.cli.{target}", _GROUP) for name, target in _COMMANDS.items()}
    return own | {point.name: point for point in entry_points(group=_GROUP)}


class _LazyGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_commands())

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if (point := _commands().get(cmd_name)) is None:
            return None
        target = point.load()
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
    try:
        app(prog_name="streamfilter")
    except (StreamfilterError, OSError) as error:
        sys.exit(f"error: {error}")
