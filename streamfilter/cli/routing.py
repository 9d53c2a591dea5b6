"""What the commands about members share: their flags, roster files, and the model's members."""

import datetime as dt
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamfilter.cli.inputs import InputFiles
from streamfilter.cli.terminal import plain
from streamfilter.errors import SettingsError
from streamfilter.members import Directory
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from streamfilter.model.model import Member, Model


def _day(text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"write the date as YYYY-MM-DD, not {text!r}") from None


def day_option(name: str, help: str) -> Any:
    """A flag that takes a date."""
    return typer.Option(name, metavar="DATE", parser=_day, help=help)


RosterFlag = Annotated[
    Path | None, typer.Option("--roster", metavar="FILE", help="Names, aliases, dates and declared interests.")
]
VersionFlag = Annotated[
    str | None, typer.Option("--model", metavar="VERSION", help="A stored model. [default: the one that filters use]")
]
TodayFlag = Annotated[dt.date | None, day_option("--today", "The day for the roster's dates. [default: today]")]


def load_model(settings: Settings, version: str | None, directory: Directory) -> "Model":
    """The stored model. Before the first, a stand-in if the directory can do without, with a warning."""
    from streamfilter.model.store import ModelStore
    from streamfilter.routing.untrained import NO_MODEL, WITHOUT_A_MODEL, model_for

    store = ModelStore(settings.models_location)
    if (model := model_for(directory, store, version, settings.language)).version == NO_MODEL:
        typer.echo(plain(f"warning: {WITHOUT_A_MODEL.format(store.location)}"), err=True)
    return model


def model_members(settings: Settings) -> Sequence["Member"]:
    """The members of the model in service, or none if there is no model."""
    from streamfilter.model.store import ModelStore

    store = ModelStore(settings.models_location)
    return store.describe().members if store.current() else ()


def warn_of_lookalikes(directory: Directory, speakers: Iterable[str]) -> None:
    """Warn of ids that nearly match: an entry under `North` would silently do nothing for `north`."""
    from streamfilter.members.roster import lookalikes

    for ids in lookalikes(directory, speakers):
        message = f"warning: {' and '.join(ids)} count as different people. If they are one, make one the other's alias"
        typer.echo(plain(message), err=True)


def read_directory(roster: Path, inputs: InputFiles) -> Directory:
    """The roster in a file. It must be whole: a row left out would silently change who is notified."""
    from streamfilter.members.roster import merge_rows

    own = InputFiles([str(roster)], inputs.options)
    entries = merge_rows(own.roster([roster]))
    if own.report.refused or not entries:
        raise SettingsError(f"cannot use the roster {roster}: {own.report.summary()}")
    return Directory(entries)
