"""What the parliament and the offices say about members."""

import datetime as dt
from typing import Annotated, Self

from pydantic import Field, model_validator

from streamfilter.events.base import Day, Id, Ids, Phrases, Record
from streamfilter.events.inputs import Role
from streamfilter.locales import N_

MAX_VOLUME = 3


class _Period(Record):
    start: Day = None
    """The first day. Without it, the period has always been open."""
    end: Day = None
    """The last day. Without it, the period goes on."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.end < self.start:
            raise ValueError("the end date is before the start date")
        return self

    def covers(self, day: dt.date | None) -> bool:
        """Whether the day is in the period. An unknown day is only in a period that is open on both sides."""
        if day is None:
            return self.start is None and self.end is None
        return (self.start or day) <= day <= (self.end or day)


class DatedRole(_Period):
    """A role held from `start` to `end`, both included."""

    role: Role


class RosterEntry(_Period):
    """One person, in office from `start` to `end`, under the key `roster/ID` of the members topic."""

    id: Id
    name: str | None = None
    party: str | None = None
    constituency: str | None = None
    committees: Phrases = ()
    """The names of the committees on which the person sits."""
    emails: Phrases = ()
    """The office's addresses. Nothing is sent to them unless the office subscribes."""
    aliases: Ids = ()
    """Other ids under which the person's speeches arrive."""
    roles: tuple[DatedRole, ...] = ()
    """Where two overlap, the one that started later holds."""
    interests: Phrases = ()
    """Topics, in the words that documents use for them."""
    erased: bool = False
    """The person was erased: nothing about them is imported, learnt or sent."""

    def role_on(self, day: dt.date | None) -> Role | None:
        """The role held that day, if the entry gives one."""
        held = [role for role in reversed(self.roles) if role.covers(day)]
        return max(held, key=lambda role: role.start or dt.date.min).role if held else None

    def absence(self, day: dt.date) -> str | None:
        """Why the person is sent nothing that day, or None if they sit."""
        if self.erased:
            return "erased"
        if self.end and self.end < day:
            return N_("left on %(date)s", date=self.end)
        if self.start and day < self.start:
            return N_("starts on %(date)s", date=self.start)
        return N_("a guest") if self.role_on(day) == "guest" else None


class Preferences(Record):
    """An office's choices, under the key `preferences/ID` of the members topic."""

    mp_id: Id
    volume: Annotated[int, Field(ge=-MAX_VOLUME, le=MAX_VOLUME)] = 0
    """Steps away from the model's threshold. Higher sends more."""
    interests: Phrases = ()
    """Topics, added to those on the roster."""
    always_words: Phrases = ()
    """Rules. One occurrence sends the document, even if it is also muted."""
    always_tags: Phrases = ()
    mute_words: Phrases = ()
    """Rules that stop a document, unless their words are used only in passing in a long text."""
    mute_tags: Phrases = ()
    struck_words: Phrases = ()
    """Words that the model learnt for the member, and that no longer count in a document's favour."""
    mentions: bool = True
    """Whether a document that names the member is sent."""
    syntax: int = 2
    """The version of the rules' syntax. A stored record without it is an old one, whose rules are rewritten."""


class CommitteeTags(Record):
    """The tags that are tied to a committee, under the key `committee/NAME` of the members topic."""

    committee: Id
    """Its name, as the roster has it."""
    tags: Phrases = ()
    """A document with any of them goes to all the committee's members."""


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
