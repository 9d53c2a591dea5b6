"""`streamfilter demo`."""

import datetime as dt
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from streamfilter.cli.interrupt import until_interrupted
from streamfilter.cli.terminal import progress
from streamfilter.demo import parliament
from streamfilter.errors import SettingsError
from streamfilter.events import Document
from streamfilter.ops.system import has_web
from streamfilter.runtime.lifecycle import listen

if TYPE_CHECKING:
    from streamfilter.demo.system import DemoSystem


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Then stay up, with links to inboxes and the desk.")] = False,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="The inbox's port. [default: a free one]")
    ] = None,
) -> None:
    """Show the whole loop on an invented parliament.

    It runs the real services in a temporary folder, and ignores your settings.
    """
    from streamfilter.demo.system import demo_system

    if serve:
        if not has_web():
            raise SettingsError("--serve needs the 'web' extra: run pip install '.[web]' in the checkout")
        with listen("127.0.0.1", port or 0) as probe:
            port = probe.getsockname()[1]
    services = ["trainer", "filter", *["deliver", "serve"] * serve]
    with until_interrupted(), demo_system(services, port) as system:
        _show_the_loop(system, dt.date.today())
        if serve:
            _serve_inboxes(system, dt.date.today())
        typer.echo("\nNext, `streamfilter demo --serve` shows an office's inbox.")


def _show_the_loop(system: "DemoSystem", today: dt.date) -> None:
    typer.echo(f"An invented parliament of {len(parliament.MEMBERS)} members, each known by a constituency.")
    typer.echo("The trainer and the filter are the real services, on the embedded bus.")
    last_sitting, newcomer = today - dt.timedelta(days=7), parliament.new_document(today)

    speeches = parliament.speeches(until=last_sitting)
    _heading(f"1. The trainer learns from {len(speeches)} speeches in {len({s.debate_id for s in speeches})} debates")
    with progress("Training. A first run also compiles the loops"):
        version = system.train_on(speeches)
    typer.echo(f"It published model {version}, and the filter took it up.")

    _heading("2. Documents arrive, and each goes to members with a score and the words behind it")
    _route(system, [*parliament.documents(11, date=today)[::2], newcomer])

    _heading(f"3. The {parliament.MEMBERS[parliament.CONVERT]} starts to speak about tidal power")
    with progress("Retraining"):
        version = system.train_on(parliament.new_speeches(after=last_sitting))
    typer.echo(f"The trainer published model {version}, and the running filter swapped to it.")

    _heading("4. The last document arrives again")
    _route(system, [newcomer])


def _route(system: "DemoSystem", documents: Sequence[Document]) -> None:
    sent = system.route(documents)
    for document in documents:
        typer.echo(document.title)
        own = [data for data in sent if data.document_id == document.id]
        for data in own:
            words = ", ".join([term for term in data.terms if term not in document.tags][:3])
            name = typer.style(f"{parliament.MEMBERS[data.mp_id]:<27}", fg="green")
            typer.echo(f"  -> {name} {data.score:.2f}  {words}")
        if not own:
            typer.echo(f"  -> {typer.style('nobody', fg='yellow')}")


def _serve_inboxes(system: "DemoSystem", today: dt.date) -> None:
    from streamfilter.demo.library import publish_library
    from streamfilter.inbox import inbox_lag, reports, tokens
    from streamfilter.inbox.database import Database

    _heading("5. The offices' inboxes, and the library's desk")
    with progress("Filling them"):
        for days in reversed(range(8)):
            system.route(parliament.documents(12, seed=days + 1, date=today - dt.timedelta(days=days)))
        publish_library(system.bus, system.settings, today)
        system.route([])
        system.wait("the services", system.is_serving)
        system.wait("the inbox", lambda: inbox_lag(system.settings, system.bus) == 0)
    with Database(system.settings) as database:
        for mp_id in (parliament.CONVERT, "saltmarsh"):
            link = tokens.sign_in_link(system.settings, tokens.issue(database, "member", mp_id))
            typer.echo(f"{parliament.MEMBERS[mp_id]}:\n  {link}")
        reports.refresh(database, system.settings)
        link = tokens.sign_in_link(system.settings, tokens.issue(database, "desk", label="Demo"))
        typer.echo(f"The library's desk:\n  {link}")
    typer.echo("\nPress Ctrl-C to stop. Nothing is kept.")
    while True:
        system.supervisor.check()
        time.sleep(0.5)


def _heading(text: str) -> None:
    typer.secho(f"\n{text}", bold=True)
