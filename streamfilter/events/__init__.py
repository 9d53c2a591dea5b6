"""The records that travel on topics and in JSON Lines files."""

from streamfilter.events.base import MAX_RECORD_BYTES, Record
from streamfilter.events.inputs import Document, Intervention, Role
from streamfilter.events.members import DatedRole, Feedback, Preferences, RosterEntry
from streamfilter.events.outputs import DeadLetter, Notification, NotificationData, Routing

__all__ = [
    "MAX_RECORD_BYTES",
    "DatedRole",
    "DeadLetter",
    "Document",
    "Feedback",
    "Intervention",
    "Notification",
    "NotificationData",
    "Preferences",
    "Record",
    "Role",
    "RosterEntry",
    "Routing",
]
