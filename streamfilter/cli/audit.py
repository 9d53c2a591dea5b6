"""Puts the commands that change something into the audit log."""

import getpass
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from streamfilter.errors import StreamfilterError
from streamfilter.settings import Settings

_ACTIONS = {
    "backup.backup": "backup",
    "backup.restore": "restore",
    "dead_letters.replay": "dead-letters replay",
    "members.edit": "members edit",
    "members.erase": "members erase",
    "members.export": "members export",
    "members.import_": "members import",
    "models.pin": "models pin",
    "models.prune": "models prune",
    "models.rollback": "models rollback",
    "models.unpin": "models unpin",
    "publish.publish": "publish",
    "replay.replay": "replay",
    "retract.retract": "retract",
    "token.token": "token",
    "withdraw.withdraw": "withdraw",
}
"""By module and function."""
_SHOWN = "kind", "documents", "version", "role", "undo"
"""The arguments that can name no member and hold no secret."""


def record_command(settings: Settings, function: str, arguments: Mapping[str, Any]) -> None:
    """Note a command that has succeeded, if it is one that acts and there is an inbox database."""
    action = _ACTIONS.get(function.removeprefix("streamfilter.cli."))
    if action is None or arguments.get("show"):
        return
    from streamfilter.ops.system import has_inbox

    if not has_inbox(settings):
        return
    from streamfilter.inbox import audit
    from streamfilter.inbox.database import Database

    user = "unknown"
    with suppress(KeyError, OSError):  # a container's user may have no name
        user = getpass.getuser()
    given = {name: value for name in _SHOWN if (value := arguments.get(name))}
    action = "reinstate" if given.pop("undo", None) else "token revoke" if arguments.get("revoke") else action
    subject = ", ".join(", ".join(value) if isinstance(value, list) else str(value) for value in given.values())
    member = arguments.get("mp") if action.startswith("token") else None
    try:
        with Database(settings) as database:
            audit.record(database, audit.Actor("operator", f"{user} (command line)"), action, subject, mp_id=member)
    except StreamfilterError as error:
        print(f"warning: it was done, but is not in the audit log: {error}", file=sys.stderr)
