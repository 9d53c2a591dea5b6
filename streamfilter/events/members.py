"""What the parliament and the offices say about members."""

from typing import Annotated

from pydantic import Field

from streamfilter.events.base import Day, Id, Ids, Phrases, Record
from streamfilter.events.inputs import Role

MAX_VOLUME = 3


class DatedRole(Record):
    """A role held from `start` to `end`, both included. A missing date leaves that side open."""

    role: Role
    start: Day = None
    end: Day = None


class RosterEntry(Record):
    """One person, under the key `roster/ID` of the members topic."""

    id: Id
    name: str | None = None
    aliases: Ids = ()
    """Other ids under which the person's speeches arrive."""
    roles: tuple[DatedRole, ...] = ()
    start: Day = None
    end: Day = None
    """The last day in office."""
    interests: Phrases = ()
    erased: bool = False
    """The person was erased: nothing about them is imported, learnt or sent."""


class Preferences(Record):
    """An office's choices, under the key `preferences/ID` of the members topic."""

    mp_id: Id
    volume: Annotated[int, Field(ge=-MAX_VOLUME, le=MAX_VOLUME)] = 0
    """Steps away from the model's threshold. Higher sends more."""
    interests: Phrases = ()
    always_words: Phrases = ()
    always_tags: Phrases = ()
    mute_words: Phrases = ()
    mute_tags: Phrases = ()


class Feedback(Record):
    """An office's verdict on a notification. A tombstone under the same key withdraws it."""

    mp_id: Id
    document_id: Id
    relevant: bool
    title: str | None = None
    text: str | None = None
    """The document's bounded text, so the verdict outlives the document."""
    tags: Phrases = ()

    @property
    def key(self) -> str:
        """Ids hold no control characters, so a tab keeps the two apart."""
        return f"{self.mp_id}\t{self.document_id}"
