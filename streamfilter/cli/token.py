"""`streamfilter token`."""

import datetime as dt
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.options import KAFKA, PORT, with_settings
from streamfilter.cli.routing import model_members
from streamfilter.cli.terminal import print_table
from streamfilter.errors import SettingsError, needs_extra
from streamfilter.members import Directory
from streamfilter.members.admission import admit
from streamfilter.settings import Settings


@with_settings(KAFKA, PORT)
def token(
    settings: Settings,
    mp: Annotated[str | None, typer.Option("--mp", metavar="ID", help="The member whose office it is for.")] = None,
    role: Annotated[
        Literal["desk", "ingest", "operator"] | None, typer.Option(help="A role, in place of a member.")
    ] = None,
    label: Annotated[str, typer.Option(help="Who holds it, for --list.", show_default=False)] = "",
    days: Annotated[int | None, typer.Option(min=1, max=36_500, metavar="N", help="Expire after N days.")] = None,
    link: Annotated[bool, typer.Option("--link", help="Print a link that signs in once, within a week.")] = False,
    show: Annotated[bool, typer.Option("--list", help="List the tokens, or those of --mp or --role.")] = False,
    revoke: Annotated[
        str | None, typer.Option(metavar="ID", help="End a token and its sessions, or `all` of --mp or --role.")
    ] = None,
) -> None:
    """Print a new bearer token, or list or revoke tokens. A member's token also signs in to the inbox."""
    with needs_extra("web"):
        from streamfilter.inbox import links, offices, tokens
        from streamfilter.inbox.database import Database

    wanted = {name: value for name, value in [("mp_id", mp), ("role", role)] if value}
    if len(wanted) != 1 and not (show or revoke not in (None, "all")):
        raise SettingsError("give either --mp ID or --role")
    if link and not mp and role != "desk":
        raise SettingsError("only a member's token or the desk's has a sign-in link: give --mp ID or --role desk")
    with Database(settings) as database:
        if show:
            rows = [
                (grant.id, grant.role, grant.mp_id, grant.label, _day(grant.created), _day(grant.expires))
                for one in _under_each_id(settings, wanted)
                for grant in tokens.grants(database, **one)
            ]
            print_table(["id", "role", "member", "label", "created", "expires"], rows)
        elif revoke is not None:
            named = {} if revoke == "all" else {"id": tokens.id_of(revoke)}
            if not (count := sum(tokens.revoke(database, **one, **named) for one in _under_each_id(settings, wanted))):
                raise SettingsError("there is no such token: see --list")
            typer.echo(f"Revoked {count} token{'s' * (count != 1)}.", err=True)
        else:
            mp_id = mp and _admitted(settings, mp, offices.notified_ids(database))
            issued = tokens.issue(database, role or "member", mp_id, label=label, days=days)
            site = settings.site_url if settings.port else links.site_url(database, settings)
            typer.echo(links.printed(database, site, tokens.id_of(issued)) if link else issued)


def _admitted(settings: Settings, mp_id: str, notified: set[str]) -> str:
    with open_bus(settings) as bus:
        return admit(
            bus, Directory.read(bus), mp_id, lambda: [member.id for member in model_members(settings)], notified
        )


def _under_each_id(settings: Settings, wanted: dict[str, str]) -> Iterator[dict[str, str]]:
    """The search, and then the same for each alias of its member. The first needs no bus, which may be down."""
    yield wanted
    if mp_id := wanted.get("mp_id"):
        with open_bus(settings) as bus:
            ids = Directory.read(bus).ids_of(mp_id)
        yield from (wanted | {"mp_id": other} for other in ids if other != mp_id)


def _day(instant: float | None) -> dt.date | None:
    return dt.date.fromtimestamp(instant) if instant else None
