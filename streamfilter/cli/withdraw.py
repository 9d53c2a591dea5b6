"""`streamfilter withdraw`."""

from collections.abc import Mapping
from typing import Annotated

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.documents import withdrawals
from streamfilter.errors import RecordError
from streamfilter.events import Document, Withdrawal
from streamfilter.events.outputs import MAX_NOTE
from streamfilter.filter.replay import last_published
from streamfilter.members import Directory
from streamfilter.ops.system import has_inbox
from streamfilter.settings import Settings


@with_settings(KAFKA)
def withdraw(
    settings: Settings,
    documents: Annotated[list[str], typer.Argument(metavar="DOCUMENT_ID...", help="The documents' ids.")],
    reason: Annotated[str | None, typer.Option(help="Shown to the offices that had them.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Reinstate them instead.")] = False,
) -> None:
    """Take documents back from inboxes, search, feeds and unsent mail. Publishing one again does not bring it back."""
    ids = list(dict.fromkeys(documents))
    if len(reason or "") > MAX_NOTE:
        raise RecordError(f"--reason may have {MAX_NOTE:,} characters")
    with open_bus(settings) as bus:
        unknown = set(ids) - _in_inbox(settings, set(ids))  # by an index, where the bus has to be read through
        if unknown := unknown - withdrawals.published_ids(bus, unknown):
            raise RecordError(f"no document has the id {min(unknown)!r}, so nothing was changed")
        if undo:
            withdrawn, erased = withdrawals.read_withdrawals(bus).keys() & ids, Directory.read(bus).erased
            withdrawals.reinstate(bus, ids)
            _tell_inbox(settings, dict.fromkeys(ids))
            withdrawals.bring_back_waiting(bus, withdrawn, erased)
            for message in last_published(bus, withdrawn).values():
                withdrawals.bring_back(bus, Document.parse(message.value), message.timestamp, erased)
        else:
            _tell_inbox(settings, {record.document_id: record for record in withdrawals.withdraw(bus, ids, reason)})
    typer.echo(f"{'Reinstated' if undo else 'Withdrew'} {len(ids):,} document{'s' * (len(ids) != 1)}.")


def _tell_inbox(settings: Settings, changed: Mapping[str, Withdrawal | None]) -> None:
    """`deliver` would do the same, but it may be stopped."""
    if has_inbox(settings):
        from streamfilter.inbox.database import Database
        from streamfilter.inbox.withdrawals import apply

        with Database(settings) as database, database.writing() as connection:
            apply(connection, changed)


def _in_inbox(settings: Settings, ids: set[str]) -> set[str]:
    if not has_inbox(settings):
        return set()
    from streamfilter.inbox.database import Database
    from streamfilter.inbox.withdrawals import is_known

    with Database(settings) as database:
        return {document_id for document_id in ids if is_known(database, document_id)}
