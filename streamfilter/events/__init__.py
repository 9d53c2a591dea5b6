"""The records that travel on topics and in JSON Lines files."""

from streamfilter.events.base import MAX_RECORD_BYTES, Record
from streamfilter.events.inputs import Document, Intervention, Role
from streamfilter.events.members import CommitteeTags, DatedRole, Feedback, Preferences, RosterEntry
from streamfilter.events.outputs import DeadLetter, Notification, NotificationData, Refusal, Routing, Withdrawal

__all__ = [
    "MAX_RECORD_BYTES",
    "CommitteeTags",
    "DatedRole",
    "DeadLetter",
    "Document",
    "Feedback",
    "Intervention",
    "Notification",
    "NotificationData",
    "Preferences",
    "Record",
    "Refusal",
    "Role",
    "RosterEntry",
    "Routing",
    "Withdrawal",
]
