"""`streamfilter members`."""

import datetime as dt
import json
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.inputs import SOME_REFUSED, InputFiles, with_inputs
from streamfilter.cli.options import KAFKA, Format, FormatFlag, with_settings
from streamfilter.cli.routing import TodayFlag, model_members, warn_of_lookalikes
from streamfilter.cli.terminal import plain, print_table
from streamfilter.errors import RecordError, SettingsError
from streamfilter.events import Preferences, RosterEntry
from streamfilter.events.members import DatedRole
from streamfilter.members import Directory, member_message
from streamfilter.members.ids import distinct
from streamfilter.ops.erasure import bar, erase_inbox, find, scrub
from streamfilter.ops.system import has_inbox
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from streamfilter.routing.standing import Standing

app = typer.Typer(help="Import, list, edit, export and erase members.", no_args_is_help=True, rich_markup_mode=None)
_Id = Annotated[str, typer.Argument(metavar="ID", help="The member's id, or one of their aliases.")]
_IDS_SHOWN = 10


@app.command("import")
@with_settings(KAFKA)
@with_inputs
def import_(
    settings: Settings,
    inputs: InputFiles,
    complete: Annotated[
        bool, typer.Option("--complete", help="The files list the whole parliament: everyone else has left.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Go on even if most members' alerts would stop.")] = False,
) -> None:
    """Add to the roster, or update it. Members whom the files leave out keep their alerts."""
    from streamfilter.members.roster import plan_import

    rows, learnt = list(inputs.roster()), model_members(settings)
    if complete and (inputs.report.refused or inputs.report.skipped or not rows):
        raise SettingsError("nothing was imported: with --complete, a row that was not read would end someone's alerts")
    with open_bus(settings) as bus:
        directory, speakers = Directory.read(bus), [member.id for member in learnt if not member.dormant]
        plan = plan_import(rows, directory, speakers, dt.date.today(), complete=complete)
        for mp_id, reason in plan.refused.items():
            typer.echo(plain(f"refused {mp_id}: {reason}"), err=True)
        if complete and speakers and set(map(directory.canonical, speakers)) <= set(plan.unlisted):
            raise SettingsError(
                f"nothing was imported: no id in the files is in the model, whose ids look like {plain(speakers[0])}. "
                "Give those as aliases, or --complete would end everybody's alerts"
            )
        if len(plan.stopped) > max(plan.served / 2, 1):
            warning = f"this import stops the alerts of {len(plan.stopped)} of the {plan.served} members being served"
            typer.echo(f"warning: {warning}: {_some(plan.stopped)}", err=True)
            if not (yes or dry_run or (sys.stdin.isatty() and typer.confirm("Go on?", err=True))):
                raise SettingsError("nothing was imported: check the files' dates and ids, or give --yes")
        elif len(rows) > 1 and not plan.unlisted and all(row.absence(dt.date.today()) for row in rows):
            typer.echo("warning: by the files' dates, nobody in them is in office, so none will be alerted", err=True)
        if not dry_run:
            bus.publish(member_message(bus.topics.members, entry) for entry in plan.changed)
    warn_of_lookalikes(Directory([*directory.roster.values(), *plan.changed]), (member.id for member in learnt))
    changed = len(plan.changed) - complete * len(plan.unlisted)
    typer.echo(f"{'Would add or change' if dry_run else 'Added or changed'}: {changed}. Unchanged: {plan.unchanged}.")
    if plan.unlisted:
        fate = "marked as departed" if complete else "still served (--complete marks them as departed)"
        typer.echo(f"Not in the files, and {'would be ' * dry_run}{fate}: {_some(plan.unlisted)}")
    if plan.refused:
        raise typer.Exit(SOME_REFUSED if changed or plan.unchanged else 1)


@app.command("list")
@with_settings(KAFKA)
def list_(
    settings: Settings,
    weak: Annotated[bool, typer.Option("--weak", help="Only those served with no model or a weak one.")] = False,
    output: FormatFlag = Format.table,
    today: TodayFlag = None,
) -> None:
    """Show everyone on the roster or in the model, and who has no model or a weak one."""
    from streamfilter.routing.standing import standings

    with open_bus(settings) as bus:
        directory = Directory.read(bus)
    people = standings(directory, model_members(settings), today or dt.date.today())
    served = [person for person in people if person.served]
    shown = [person for person in served if person.model != "good"] if weak else people
    if output is Format.jsonl:
        for person in shown:
            typer.echo(json.dumps(person._asdict() | _affiliations(person, directory), ensure_ascii=False).encode())
        return
    if not people:
        typer.echo("There are no members yet: train a model, or run `streamfilter members import FILE`.")
        return
    _show(shown, directory)
    none, poor = (sum(person.model == kind for person in served) for kind in ("none", "weak"))
    typer.echo(f"\nServed: {len(served)} of {len(people)}. With no model: {none}. With a weak one: {poor}.")
    if bare := [person.id for person in served if person.model == "none" and not person.interests]:
        typer.echo(f"Waiting for a speech or a declared interest: {_some(bare)}")


@app.command()
@with_settings(KAFKA)
def edit(
    settings: Settings,
    mp_id: _Id,
    name: Annotated[str | None, typer.Option(help="The name to show.")] = None,
    party: Annotated[str | None, typer.Option(help="The party, or '' for none.")] = None,
    constituency: Annotated[str | None, typer.Option(help="The constituency, or '' for none.")] = None,
    committee: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Add a seat on a committee.")] = None,
    remove_committee: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Remove a seat.")] = None,
    email: Annotated[list[str] | None, typer.Option(metavar="ADDRESS", help="Add an address of the office.")] = None,
    remove_email: Annotated[list[str] | None, typer.Option(metavar="ADDRESS", help="Remove an address.")] = None,
    start: Annotated[str | None, typer.Option(metavar="DATE", help="The first day in office, or 'none'.")] = None,
    end: Annotated[str | None, typer.Option(metavar="DATE", help="The last day in office, or 'none'.")] = None,
    alias: Annotated[list[str] | None, typer.Option(metavar="ID", help="Add another id of this person.")] = None,
    remove_alias: Annotated[list[str] | None, typer.Option(metavar="ID", help="Remove an alias.")] = None,
    interest: Annotated[list[str] | None, typer.Option(metavar="TOPIC", help="Add a declared interest.")] = None,
    remove_interest: Annotated[list[str] | None, typer.Option(metavar="TOPIC", help="Remove an interest.")] = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE[:START[:END]]", help="Add a role: member, government, chair or guest."),
    ] = None,
    clear_roles: Annotated[bool, typer.Option("--clear-roles", help="Remove the roles given before.")] = False,
    mentions: Annotated[
        bool | None, typer.Option(help="Set the office's choice on documents that name the member.")
    ] = None,
) -> None:
    """Change one roster entry, or make it. With no option, list the member as sitting if they are not listed."""
    from streamfilter.members.roster import refusal, revised
    from streamfilter.routing.standing import standings

    learnt, mp_id = model_members(settings), _checked(mp_id)
    if wrong := [address for address in email or () if not re.fullmatch(r"[^\s@,;]+@[^\s@,;]+", address.strip())]:
        raise RecordError(plain(f"--email {wrong[0]}: give one address, as in office@example.org"))
    with open_bus(settings) as bus:
        directory = Directory.read(bus)
        entry = directory.entry(mp_id) or RosterEntry(id=mp_id)
        days = {field: "" if day.lower() == "none" else day for field, day in (("start", start), ("end", end)) if day}
        texts = {"name": name, "party": party, "constituency": constituency}
        entry = revised(
            entry,
            **{field: text.strip() or None for field, text in texts.items() if text is not None},
            committees=_edited(entry.committees, committee, remove_committee, "committee"),
            emails=_edited(entry.emails, email, remove_email, "email"),
            aliases=_edited(entry.aliases, alias, remove_alias, "alias"),
            interests=_edited(entry.interests, interest, remove_interest, "interest"),
            roles=[*(() if clear_roles else entry.roles), *map(_role, role or ())],
            erased=False,
            **days,
        )
        if reason := refusal(entry, directory):
            raise RecordError(plain(f"member {mp_id} was not changed: {reason}"))
        records: list[RosterEntry | Preferences] = [entry]
        if mentions is not None:
            chosen = directory.preferences_of(entry.id)
            records.append(chosen.model_copy(update={"mp_id": entry.id, "mentions": mentions}))
        bus.publish(member_message(bus.topics.members, record) for record in records)
    if entry.id not in directory.people(member.id for member in learnt):
        typer.echo(plain(f"{entry.id} is new: neither the roster nor the model had this id."))
    directory.put(entry)
    _show([person for person in standings(directory, learnt, dt.date.today()) if person.id == entry.id], directory)
    for held in entry.roles:
        typer.echo(f"Role: {held.role}, from {held.start or 'the beginning'} to {held.end or 'further notice'}")
    lists = {"Committees": entry.committees, "Emails": entry.emails, "Interests on the roster": entry.interests}
    for label, values in lists.items():
        if values:
            typer.echo(plain(f"{label}: {'; '.join(values)}"))
    if mentions is not None:
        typer.echo(f"Mentions: {'on' if mentions else 'off'}")


@app.command()
@with_settings(KAFKA)
def export(settings: Settings) -> None:
    """Print the roster as JSON Lines, for the --roster of train, evaluate and score. It holds erased ids too."""
    with open_bus(settings) as bus:
        roster = Directory.read(bus).roster
    for mp_id in sorted(roster):
        typer.echo(roster[mp_id].dump())


@app.command()
@with_settings(KAFKA)
def erase(
    settings: Settings,
    mp_id: _Id,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask. Needed without a terminal.")] = False,
) -> None:
    """Remove a person from the database, the compacted topics and the stored models, and bar their ids for good."""
    from streamfilter.model.store import ModelStore

    mp_id = _checked(mp_id)
    with open_bus(settings) as bus:
        ids = find(settings, bus, Directory.read(bus), mp_id)
        shown = plain(", ".join(distinct(ids)))
        if not yes and not sys.stdin.isatty():
            raise SettingsError(f"erasing {shown} cannot be undone, and there is no terminal to ask on: give --yes")
        if not yes:
            typer.confirm(f"Erase {shown}? This cannot be undone.", abort=True)
        bar(bus, ids)
        typer.echo(f"Barred: {shown}")
        counts = scrub(bus, ids)
    typer.echo(f"Speeches deleted: {counts['interventions']:,}. Marks deleted: {counts['feedback']:,}.")
    typer.echo(f"Routings rewritten: {counts['routings']:,}. Authored documents rewritten: {counts['authored']:,}.")
    store = ModelStore(settings.models_location)
    typer.echo(f"Models rewritten in {store.location}: {len(store.erase(*ids))}.")
    if settings.database_url or has_inbox(settings):
        typer.echo(f"Office removed from the database. Notifications deleted: {erase_inbox(settings, ids):,}.")
    else:
        typer.echo("There is no inbox database here.")
    typer.echo("Replaced records go when the topics are next compacted, and notifications when they expire.")


def _checked(mp_id: str) -> str:

    return RosterEntry.parse(json.dumps({"id": mp_id}).encode()).id


def _role(given: str) -> DatedRole:

    fields = dict(zip(("role", "start", "end"), given.strip().lower().split(":", 2), strict=False))
    try:
        return DatedRole.parse(json.dumps(fields).encode())
    except RecordError as error:
        raise RecordError(plain(f"--role {given}: {error}")) from None


def _edited(values: Sequence[str], add: list[str] | None, remove: list[str] | None, what: str) -> list[str]:
    if missing := set(remove or ()) - set(values):
        raise RecordError(plain(f"there is no {what} {min(missing)!r} to remove. The roster has: {list(values)}"))
    added = filter(None, map(str.strip, add or ()))
    return [value for value in dict.fromkeys([*values, *added]) if value not in (remove or ())]


def _some(ids: Sequence[str]) -> str:
    return plain(", ".join(ids[:_IDS_SHOWN]) + (f" and {len(ids) - _IDS_SHOWN} more" if len(ids) > _IDS_SHOWN else ""))


def _affiliations(person: "Standing", directory: Directory) -> dict[str, Any]:
    entry = directory.entry(person.id)
    blank = {"party": None, "constituency": None, "committees": (), "emails": ()}
    return {field: getattr(entry, field, nothing) for field, nothing in blank.items()}


def _show(people: Sequence["Standing"], directory: Directory) -> None:
    """Columns of the roster that nobody has filled are left out."""
    columns = ["Id", "Name", "Status", "Model", "Debates", "Last spoke", "Interests", "Aliases"]
    rows: list[list[object]] = [
        [*person[:-2], person.interests or None, ", ".join(person.aliases)] for person in people
    ]
    listed = [_affiliations(person, directory) for person in people]
    for field in ("party", "constituency", "committees"):
        if any(values := [entry[field] for entry in listed]):
            columns.append(field.capitalize())
            for row, value in zip(rows, values, strict=True):
                row.append(len(value) or None if field == "committees" else value)
    print_table(columns, rows)
