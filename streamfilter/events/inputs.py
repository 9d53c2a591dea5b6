"""What a parliament sends in: documents to route, and interventions to learn from."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from streamfilter.events.base import Day, Id, Ids, Phrases, Record
from streamfilter.locales import N_

Role = Literal["member", "government", "chair", "guest"]
Title = Annotated[str, StringConstraints(max_length=10_000)]


def _role(value: object) -> object:
    return (value.strip().lower() if isinstance(value, str) else value) or "member"


class Document(Record):
    """Something to route. It needs a title or a text."""

    id: Id
    """Publishing the same id again amends the document."""
    title: Title | None = None
    text: str | None = None
    date: Day = None
    url: Annotated[str, StringConstraints(max_length=4096)] | None = None
    tags: Phrases = ()
    """Free strings, such as `body:Health Committee`."""
    authors: Ids = ()
    """Member ids. The model does not send members their own document."""
    language: str | None = None
    """An ISO 639 code, such as `es`."""
    only_for: Ids | None = None
    """Route to these members alone. `replay --mp` sets it."""
    same_version_as: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")] | None = None
    """The fingerprint of an earlier version, for a correction that should not alert those who have it."""
    reading: int | None = None
    """Set for a file or a feed's item: the version of the rules by which its text was read."""
    backfill: bool | None = None
    """True for part of [a backfill](backfill.md), which reaches inboxes and the archive and alerts nobody."""

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if (self.title or " ").isspace() and (self.text or " ").isspace():
            raise ValueError(N_("the document is empty: it needs a title or a text"))
        return self


class Original(Record):
    """The file that a document came as. Its content is in the store of originals, never on the bus."""

    name: Annotated[str, StringConstraints(max_length=255)]
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    size: int


class FileDocument(Document):
    """A document that was read from a file of its own, on its way to being published with that file."""

    file_name: Annotated[str, Field(exclude=True)]
    content: Annotated[bytes, Field(exclude=True, repr=False)]

    @classmethod
    def of(cls, document: Document, file_name: str, content: bytes) -> "FileDocument":
        return cls.model_construct(**vars(document), file_name=file_name, content=content)


class ReplayedDocument(Document):
    """A message of the documents topic, with the marks that the publisher and `replay` put on it."""

    streamfilter_replay: bool = False
    """A copy is no new version: a later replay goes back to what was published."""
    streamfilter_source: Annotated[str, StringConstraints(max_length=300, pattern=r"^[^\x00-\x1f]*$")] | None = None
    """How it came: `folder`, `mailbox`, `api`, `command`, `desk`, or `feed` and a host."""
    streamfilter_original: Original | None = None
    streamfilter_published: Annotated[float, Field(ge=0)] | None = None
    """When it was put on the backfill topic, if it was moved from there."""


class LabelledDocument(Document):
    """A document on which `evaluate --documents` tests a model."""

    relevant: Ids
    """The members who should get it. Empty for junk."""
    kind: Annotated[str, StringConstraints(max_length=100)] | None = None
    """Such as `bill` or `news`. Each kind gets its own figures."""


class Intervention(Record):
    """One uninterrupted speech."""

    id: Id
    """A later record with the same id replaces this one."""
    mp_id: Id
    text: str
    date: Day = None
    mp_name: str | None = None
    constituency: str | None = None
    """The speaker's, where the source gives it. It tells namesakes apart in sources without ids."""
    role: Annotated[Role, BeforeValidator(_role)] = "member"
    """Only `member` and `government` speech teaches interests."""
    debate_id: str | None = None
    position: int | None = None
    """The order in the debate."""
    title: Title | None = None
    """The debate's title."""
    tags: Phrases = ()
    """The debate's tags."""
    language: str | None = None
    """An ISO 639 code, such as `es`."""
    sitting: str | None = None
    """The transcript that holds the speech. A corrected transcript replaces all the speeches of its sitting."""
    revision: str | None = None
    """Orders the versions of a sitting."""
