"""What a delivery channel must provide: check a target, render a message, send it, and class a failure."""

import datetime as dt
import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from streamfilter.delivery.schedule import RateLimit
from streamfilter.inbox.notifications import Item
from streamfilter.settings import Settings


class Recipient(NamedTuple):
    """The subscription that a message is rendered for."""

    target: str
    secret: str
    name: str
    """The member's."""
    schedule: str
    now: dt.datetime
    """In the office's time zone."""


class Message(NamedTuple):
    """A rendered message, as the outbox keeps it. Its id is the same each time, so receivers can drop a repeat."""

    id: str
    body: bytes


class Wording(NamedTuple):
    """A channel's card on the delivery page. Mark its sentences with `N_`."""

    title: str
    description: str
    label: str
    """Of the field for a new target, such as `Add an address`."""
    button: str
    example: str
    input_type: str = "url"
    """Of the HTML field."""
    several: bool = False
    """Whether the field takes several targets, between commas or spaces."""


class Channel(ABC):
    """One way of sending notifications. One instance serves many threads."""

    per_office: ClassVar[int] = 5
    threads: ClassVar[int] = 4000
    """Subscriptions sent to at once. With a thread for each, a dead receiver delays nobody else."""
    longest_retry: ClassVar[float] = 3600
    """The most seconds between two attempts to send a message."""
    digests: ClassVar[bool] = False
    """Whether it is a `DigestChannel`. If not, it sends all in order."""
    confirms: ClassVar[bool] = False
    """Whether a target is an email address, which gets nothing until its owner follows a link."""
    signs: ClassVar[bool] = False
    """Whether the subscription's secret signs messages, and is shown once. If not, it keys the unsubscribe link."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    @abstractmethod
    def wording(self) -> Wording: ...

    @property
    def rate(self) -> RateLimit:
        """How many single notifications one subscription may be sent."""
        return RateLimit(self.settings.webhooks_per_minute, 60)

    @property
    def missing_setting(self) -> str | None:
        """A setting without which the channel cannot send. Its messages wait meanwhile."""
        return None

    @staticmethod
    def new_secret() -> str:
        return secrets.token_hex(24)

    def shown(self, target: str) -> str:
        """A target as the pages show it."""
        return target

    @abstractmethod
    def check(self, target: str) -> str:
        """What an office typed, in the form in which it is stored. Raises `RecordError` if it cannot be sent to."""

    @abstractmethod
    def alert(self, to: Recipient, item: Item) -> Message:
        """Render one notification. The database is locked meanwhile, so this must not touch the network."""

    @abstractmethod
    def send(self, target: str, secret: str, message: Message) -> None:
        """Return once the receiver has the message, or raise `SendError`."""


class DigestChannel(Channel):
    """A channel that people read. It follows a schedule and the office's pause, and gathers the rest in digests."""

    digests = True

    @abstractmethod
    def digest(self, to: Recipient, items: Sequence[Item], more: int, due: float) -> Message:
        """Render the digest that was `due` at this time, best item first. `more` items wait for the next."""
