"""What the services write: notifications, routings, dead letters, withdrawals and refusals."""

import datetime as dt
import hashlib
from typing import Annotated, Literal

from pydantic import StringConstraints

from streamfilter.events.base import Day, Id, Record

ROUTING_TEXT_BYTES = 2048
"""How much of a document's text its routing holds."""
MAX_NOTE = 1000
"""The most characters in the desk's note, or in the reason for a withdrawal."""
Unreached = Literal["no-model", "unknown-language", "no-known-term", "not-policy", "only-authors", "no-member-close"]


def notification_id(document_id: str, fingerprint: str, mp_id: str) -> str:
    """A notification's id. It is the same for every publication of one version of a document, whatever the model."""
    return hashlib.sha256(f"{document_id}\n{fingerprint}\n{mp_id}".encode()).hexdigest()[:32]


class NotificationData(Record):
    """Why one member gets one document."""

    mp_id: str
    document_id: str
    title: str | None
    url: str | None
    date: Day
    score: float
    """From 0 to 1. [The default model](model.md#the-score) says what it means."""
    threshold: float
    """What the score had to reach, at the office's volume."""
    terms: tuple[str, ...]
    """The words that caused the notification, strongest first."""
    model_version: str
    passage: str | None = None
    """The part of the text that matters most to the member."""
    cause: Literal["model", "interest", "rule", "mention", "committee", "desk"] = "model"
    """The model, a declared interest, an always-send rule, the member's name, their committee's tag, or the desk."""
    fingerprint: str
    """Identifies this version of the document: a hash of its title and text, ignoring white space and typography."""
    other_id: str | None = None
    """A second id of the same alert, such as the one that release 0.1.0 gave it. Having had either is a repeat."""
    note: str | None = None
    """What the desk wrote, if it sent the document by hand."""
    backfill: bool = False
    """The document is part of [a backfill](backfill.md). It is no news: file it, and alert nobody."""


class Notification(Record):
    """A structured CloudEvents 1.0 event."""

    specversion: Literal["1.0"] = "1.0"
    type: Literal["streamfilter.notification.v1"] = "streamfilter.notification.v1"
    source: str = "urn:streamfilter:filter"
    id: str
    """A function of the document's id and fingerprint, and the member."""
    subject: str
    """The member's id."""
    datacontenttype: Literal["application/json"] = "application/json"
    data: NotificationData

    def dump(self) -> bytes:
        """The event as JSON. Every field is present, even if null."""
        return self.__pydantic_serializer__.to_json(self)


class Routing(Record):
    """What became of one document."""

    document_id: str
    fingerprint: str
    """As in the notification."""
    title: str | None = None
    text: str | None = None
    """The start of the text."""
    date: Day = None
    url: str | None = None
    tags: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    language: str | None = None
    reading: int | None = None
    """As in the document."""
    backfill: bool | None = None
    """As in the document."""
    model_version: str
    scores: dict[str, tuple[float, float]]
    """Score and the model's threshold, for each member whom the most generous volume setting would reach."""
    notified: tuple[str, ...]
    """The members who were notified, highest score first."""
    reason: str | None = None
    """Why nobody was: `no-member-close`, `only-authors`, `not-policy`, `no-known-term` or `unknown-language`."""
    routed_at: float | None = None
    """Only on a routing that an erasure rewrote: when it was first written, in seconds since the epoch."""


class DeadLetter(Record):
    """A message that could not be used."""

    reason: str
    """What is wrong with the message."""
    topic: str
    """With the partition and the offset, where the whole message is."""
    partition: int
    offset: int
    key: str | None = None
    excerpt: str
    """The start of the value."""


class Withdrawal(Record):
    """A document that was taken back, under its id on the withdrawals topic. A tombstone reinstates it."""

    document_id: Id
    withdrawn_at: dt.datetime
    reason: Annotated[str, StringConstraints(max_length=MAX_NOTE)] | None = None
    """The offices that had the document are shown it."""


class Refusal(Record):
    """A file or a record that `ingest` or the API could not read."""

    source: str
    """How it came, such as `folder`."""
    place: str
    """The file, and the place in it."""
    reason: str
