"""The names of the topics."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topics:
    """Full topic names."""

    documents: str
    notifications: str
    routings: str
    dead_letters: str
    interventions: str
    members: str
    feedback: str

    def notifications_for(self, mp_id: str) -> str:
        """The topic that carries this member's notifications."""
        return self.notifications
