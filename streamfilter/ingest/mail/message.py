"""An email, whatever file it came in."""

from dataclasses import dataclass, field
from typing import NamedTuple

from streamfilter.errors import RecordError
from streamfilter.ingest.limits import MAX_MESSAGE_DEPTH, MAX_MESSAGE_PARTS

ENCRYPTED = "it is encrypted: open it in a mail program, and save its attachments"
_NOT_PAPERS = (".p7s", ".asc", ".sig", ".vcf", ".ics")


class Body(NamedTuple):
    """A piece of the message's own text."""

    content: bytes
    encoding: str | None
    is_html: bool = False


class Attachment(NamedTuple):
    name: str
    content: "bytes | Message | RecordError"
    """A file, a forwarded message, or why it cannot be read."""
    encoding: str | None = None

    @property
    def is_paper(self) -> bool:
        """False for a signature, a visiting card and an invitation."""
        return not self.name.lower().endswith(_NOT_PAPERS)


@dataclass
class Message:
    subject: str
    sent: str
    """The time, as the message writes it."""
    message_id: str
    bodies: list[Body] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)


def check_parts(count: int, depth: int) -> None:
    """Raise `RecordError` if a message has too many parts, or one inside too many others."""
    if count > MAX_MESSAGE_PARTS or depth > MAX_MESSAGE_DEPTH:
        raise RecordError(f"it is over the limit of {MAX_MESSAGE_PARTS:,} parts, or of {MAX_MESSAGE_DEPTH} levels")
