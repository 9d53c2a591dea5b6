"""`streamfilter models`: look at the model store, and choose what filters serve."""

import datetime as dt
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer
from rich.filesize import decimal

from streamfilter.cli.options import KAFKA, Format, FormatFlag, with_settings
from streamfilter.cli.terminal import plain, print_table
from streamfilter.errors import ModelError
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from streamfilter.model.store import ModelStore

app = typer.Typer(help="List, show, pin, roll back and prune models.", no_args_is_help=True, rich_markup_mode=None)

_VERSION_HELP = "A version's name or number, or `latest`."


@app.command("list")
@with_settings(KAFKA)
def list_(settings: Settings, output: FormatFlag = Format.table) -> None:
    """List the versions, newest first, and how the last training ended."""
    store = _store(settings)
    facts = [_facts(store, version) for version in reversed(store.versions())]
    if output is Format.jsonl:
        return _print_json(facts)
    if facts:
        keys = ("version", "state", "published", "method", "members", "debates", "latest_sitting", "size")
        columns = [key.replace("_", " ").capitalize() for key in keys]
        print_table(columns, ([_shown(key, each.get(key)) for key in keys] for each in facts))
    else:
        typer.echo(f"There is no model in {store.location} yet.")
    for each in facts:
        if "error" in each:
            typer.echo(f"\n{plain(each['error'])}")
    if training := store.last_training():
        typer.echo(f"\nLast training, {_time(training.at)}: {training.outcome}: {plain(training.reason)}")
    return None


@app.command()
@with_settings(KAFKA)
def show(
    settings: Settings,
    version: Annotated[str | None, typer.Argument(help=f"{_VERSION_HELP} [default: the one in service]")] = None,
    output: FormatFlag = Format.table,
) -> None:
    """Verify a version, and show how it was made and checked."""
    store = _store(settings)
    model = store.load(version)
    facts = _facts(store, model.version)
    facts |= {"languages": model.vocabulary.analysis.languages, "terms": len(model.vocabulary)}
    if output is Format.jsonl:
        _print_json([facts])
    else:
        print_table(["Field", "Value"], _rows(facts))


@app.command()
@with_settings(KAFKA)
def pin(settings: Settings, version: Annotated[str, typer.Argument(help=_VERSION_HELP)]) -> None:
    """Serve this version, whatever is trained later."""
    _announce_pin(_store(settings).pin(version))


@app.command()
@with_settings(KAFKA)
def rollback(
    settings: Settings,
    version: Annotated[str | None, typer.Argument(help=f"{_VERSION_HELP} [default: the one before]")] = None,
) -> None:
    """Pin the version before the one in service."""
    store = _store(settings)
    _announce_pin(store.pin(version) if version else store.rollback())


@app.command()
@with_settings(KAFKA)
def unpin(settings: Settings) -> None:
    """Serve the latest version again."""
    store = _store(settings)
    store.unpin()
    typer.echo(f"Nothing is pinned. Filters follow the latest model, now {store.latest() or 'none'}.")


@app.command()
@with_settings(KAFKA)
def prune(
    settings: Settings,
    keep: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Keep only the newest N. [default: as the trainer does]")
    ] = None,
) -> None:
    """Delete old versions. The latest and a pinned one always stay."""
    store = _store(settings)
    removed = store.prune(keep) if keep else store.prune(settings.keep_models, settings.keep_model_days)
    typer.echo(f"Deleted {', '.join(removed)}." if removed else "Nothing to delete.")


def _store(settings: Settings) -> "ModelStore":
    from streamfilter.model.store import ModelStore

    return ModelStore(settings.models_location)


def _announce_pin(version: str) -> None:
    typer.echo(f"Pinned {version}. Filters serve it within seconds, and until `streamfilter models unpin`.")


def _facts(store: "ModelStore", version: str) -> dict[str, Any]:
    pinned, latest = store.pinned(), store.latest()
    marks = {"in service": pinned or latest, "pinned": pinned, "latest": latest}
    state = [mark for mark, marked in marks.items() if marked == version]
    try:
        summary = store.describe(version)
    except ModelError as error:
        return {"version": version, "state": [*state, "unreadable"], "error": str(error)}
    info = {key: value for key, value in summary.info.items() if key not in ("published_at", "gate", "inputs")}
    facts = {"version": version, "state": state, "published": _time(summary.published_at), "size": summary.size}
    gate = {key: value for key, value in summary.info.get("gate", {}).items() if key in ("check", "reason")}
    return facts | info | {"members": len(summary.members)} | ({"gate": gate} if gate else {})


def _rows(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in facts.items():
        name = prefix + str(key).replace("_", " ")
        if isinstance(value, dict):
            yield from _rows(value, f"{name}: ")
        else:
            yield name, _shown(key, value)


def _shown(key: str, value: object) -> object:
    match value:
        case list() | tuple():
            return ", ".join(map(str, value))
        case float():
            return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
        case int() if not isinstance(value, bool):
            return decimal(value) if key == "size" else f"{value:,}"
    return value


def _time(seconds: float) -> str:
    return f"{dt.datetime.fromtimestamp(seconds, dt.UTC):%Y-%m-%dT%H:%M:%SZ}"


def _print_json(records: list[dict[str, Any]]) -> None:
    for record in records:
        typer.echo(orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS))
