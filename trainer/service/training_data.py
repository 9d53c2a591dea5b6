"""What the trainer learns from. It is rebuilt from the topics at each start, so a kill loses nothing."""

import hashlib
import struct
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import orjson

from streamfilter.bus import Message
from streamfilter.bus.topics import RETRACTION_KEY
from streamfilter.events import Document, Feedback, Intervention
from streamfilter.members import Directory
from trainer.corpus import Corpus, Debate
from trainer.corpus.roster import corpus_of
from trainer.corpus.speeches import Speech, TextFile

_Record = TypeVar("_Record", Intervention, Feedback, Document)
_Kept = TypeVar("_Kept")
_NOT_LEARNT = {"interests", "emails"}
"""The roster's fields that no model learns from."""


class _Version(NamedTuple):
    digest: bytes
    arrived: float
    """When its key was first published. A correction is not a new arrival."""
    offset: int


_PACKED_VERSION = struct.Struct("16sdq")
"""A third of the memory of the tuple."""


class TopicState(Generic[_Record, _Kept]):
    """The state of a compacted topic, the most recently changed record last.

    `keep` gives the form in which a record is held, or None if its version will do.
    `drop` is told of each that is replaced or deleted.
    """

    def __init__(
        self,
        kind: type[_Record],
        key: Callable[[_Record], str],
        keep: Callable[[_Record], _Kept | None],
        drop: Callable[[_Kept], None] = lambda kept: None,
    ) -> None:
        self._kind: type[_Record] = kind
        self._key: Callable[[_Record], str] = key
        self._keep: Callable[[_Record], _Kept | None] = keep
        self._drop = drop
        self.records: dict[str, _Kept] = {}
        self._versions: dict[str, bytes] = {}

    def __len__(self) -> int:
        return len(self._versions)

    def version(self, key: str) -> _Version:
        return _Version._make(_PACKED_VERSION.unpack(self._versions[key]))

    def apply(self, message: Message) -> bool:
        """Whether the message changed anything. A bad one raises `RecordError`, and the last good one stands."""
        if message.value is None and message.key is not None:
            return self._remove(message.key)
        record = self._kind.parse(message.value)
        key, digest = self._key(record), _record_digest(record)
        if (earlier := self.version(key) if key in self._versions else None) and earlier.digest == digest:
            return False
        self._remove(key)
        if (kept := self._keep(record)) is not None:
            self.records[key] = kept
        arrived = earlier.arrived if earlier else message.timestamp
        self._versions[key] = _PACKED_VERSION.pack(digest, arrived, message.offset)
        return True

    def _remove(self, key: str) -> bool:
        if key in self.records:
            self._drop(self.records.pop(key))
        return self._versions.pop(key, None) is not None


class TrainingData:
    """Interventions, the roster, authored documents and feedback, with digests that change only if a model would."""

    def __init__(self, texts: TextFile) -> None:
        def keep(speech: Intervention) -> Speech | None:
            return None if speech.role == "chair" else texts.store(speech)  # no roster makes a chair's words count

        self.interventions = TopicState(Intervention, lambda speech: speech.id, keep, texts.wipe)
        self.feedback = TopicState(Feedback, lambda mark: mark.key, lambda mark: mark)
        self.authored = TopicState(Document, lambda document: document.id, lambda document: document)
        self.directory = Directory()
        self.retracted_at = 0.0
        """When speeches were last retracted."""
        self.authored_retracted: dict[str, float] = {}
        """When each authored document that is gone was taken back."""

    def take_intervention(self, message: Message) -> bool:
        if message.key == RETRACTION_KEY:
            self.retracted_at = message.timestamp
            return True
        return self._invalidate(self.interventions.apply(message))

    def take_authored(self, message: Message) -> bool:
        if message.value is None:
            self.authored_retracted[message.key or ""] = message.timestamp
        return self._invalidate(self.authored.apply(message))

    def take_member(self, message: Message) -> bool:
        """Apply a message of the members topic, and say whether the roster changed. Preferences do not count."""
        return self._invalidate(self.directory.apply(message) and (message.key or "").startswith("roster/"))

    @cached_property
    def corpus(self) -> Corpus:
        return corpus_of(self.interventions.records.values(), self.directory, self.authored.records.values())

    def corpus_before(self, offset: int) -> Corpus:
        """The corpus without the speeches that were added or changed from this offset on."""
        version = self.interventions.version
        speeches = (speech for key, speech in self.interventions.records.items() if version(key).offset < offset)
        return corpus_of(speeches, self.directory, self.corpus.authored)

    def corpus_digest(self, recipe: str) -> str:
        version = self.interventions.version
        speeches = (speech for debate in self.corpus.debates for speech in debate.speeches)
        parts = [version(s.id).digest + f"{s.mp_id}\t{s.role}\t{s.mp_name}\n".encode() for s in speeches]
        parts += [self.authored.version(d.id).digest + "\t".join(d.authors).encode() for d in self.corpus.authored]
        speakers = {mp_id for debate in self.corpus.debates for mp_id in debate.speakers}
        for entry in self.corpus.roster:
            facts = entry.model_dump(exclude=_NOT_LEARNT, exclude_defaults=True)
            if facts.keys() > {"id"} or entry.id not in speakers:
                parts.append(orjson.dumps(facts))
        return _digest([recipe.encode(), *sorted(parts)])

    def marks(self) -> list[Feedback]:
        """The feedback of members who are not erased, oldest first."""
        return [mark for mark in self.feedback.records.values() if mark.mp_id not in self.directory.erased]

    def feedback_digest(self) -> str:
        """A hash of the marks, or an empty string if there are none."""
        version, person = self.feedback.version, self.directory.canonical
        parts = sorted(version(mark.key).digest + person(mark.mp_id).encode() for mark in self.marks())
        return _digest(parts) if parts else ""

    def arrival(self, debate: Debate) -> float:
        """When the first of the debate's speeches was published."""
        return min(self.interventions.version(speech.id).arrived for speech in debate.speeches)

    def _invalidate(self, changed: bool) -> bool:
        if changed:
            self.__dict__.pop("corpus", None)
        return changed


def _record_digest(record: Intervention | Feedback | Document) -> bytes:
    """A hash of a record's values: how the JSON was spelt, and fields that a release adds, do not count."""
    # Serialising the text would leave a UTF-8 copy of it inside the string, for as long as that is held.
    values = record.__pydantic_serializer__.to_json(record, exclude={"text"}, exclude_defaults=True)
    return hashlib.sha256(values + (record.text or "").encode()).digest()[:16]


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:32]
