"""What the trainer learns from. It is rebuilt from the topics at each start, so a kill loses nothing."""

import hashlib
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import orjson

from streamfilter.bus import Message
from streamfilter.bus.topics import RETRACTION_KEY
from streamfilter.events import Document, Feedback, Intervention
from streamfilter.members import Directory
from trainer.corpus import Corpus, Debate
from trainer.corpus.roster import corpus_of

_Record = TypeVar("_Record", Intervention, Feedback, Document)
_ALL_FIELDS = set(Intervention.model_fields)
_NOT_LEARNT = {"interests", "emails"}
"""The roster's fields that no model learns from."""


class _Version(NamedTuple):
    digest: bytes
    arrived: float
    """When its key was first published. A correction is not a new arrival."""
    offset: int


class TopicState(Generic[_Record]):
    """The state of a compacted topic, the most recently changed record last."""

    def __init__(
        self,
        kind: type[_Record],
        key: Callable[[_Record], str],
        keep: Callable[[_Record], _Record] = lambda record: record,
    ) -> None:
        self._kind: type[_Record] = kind
        self._key: Callable[[_Record], str] = key
        self._keep: Callable[[_Record], _Record] = keep
        self.records: dict[str, _Record] = {}
        self.versions: dict[str, _Version] = {}

    def apply(self, message: Message) -> bool:
        """Whether the message changed anything. A bad one raises `RecordError`, and the last good one stands."""
        if message.value is None and message.key is not None:
            self.versions.pop(message.key, None)
            return self.records.pop(message.key, None) is not None
        record = self._kind.parse(message.value)
        key, digest = self._key(record), _record_digest(record)
        if (earlier := self.versions.get(key)) and earlier.digest == digest:
            return False
        self.records.pop(key, None)
        self.records[key] = self._keep(record)
        self.versions[key] = _Version(digest, earlier.arrived if earlier else message.timestamp, message.offset)
        return True


class TrainingData:
    """Interventions, the roster, authored documents and feedback, with digests that change only if a model would."""

    def __init__(self) -> None:
        self.interventions = TopicState(Intervention, lambda speech: speech.id, _compact)
        self.feedback = TopicState(Feedback, lambda mark: mark.key)
        self.authored = TopicState(Document, lambda document: document.id)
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
        versions = self.interventions.versions
        speeches = (speech for key, speech in self.interventions.records.items() if versions[key].offset < offset)
        return corpus_of(speeches, self.directory, self.corpus.authored)

    def corpus_digest(self, recipe: str) -> str:
        versions = self.interventions.versions
        speeches = (speech for debate in self.corpus.debates for speech in debate.speeches)
        parts = [versions[s.id].digest + f"{s.mp_id}\t{s.role}\t{s.mp_name}\n".encode() for s in speeches]
        parts += [self.authored.versions[d.id].digest + "\t".join(d.authors).encode() for d in self.corpus.authored]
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
        versions, person = self.feedback.versions, self.directory.canonical
        parts = sorted(versions[mark.key].digest + person(mark.mp_id).encode() for mark in self.marks())
        return _digest(parts) if parts else ""

    def arrival(self, debate: Debate) -> float:
        """When the first of the debate's speeches was published."""
        return min(self.interventions.versions[speech.id].arrived for speech in debate.speeches)

    def _invalidate(self, changed: bool) -> bool:
        if changed:
            self.__dict__.pop("corpus", None)
        return changed


def _record_digest(record: Intervention | Feedback | Document) -> bytes:
    """A hash of a record's values: how the JSON was spelt, and fields that a release adds, do not count."""
    # Serialising the text would leave a UTF-8 copy of it inside the string, for as long as that is held.
    values = record.__pydantic_serializer__.to_json(record, exclude={"text"}, exclude_defaults=True)
    return hashlib.sha256(values + (record.text or "").encode()).digest()[:16]


def _compact(speech: Intervention) -> Intervention:
    """The speech in less memory: with a shared title and set of field names, and without a chair's unused words."""
    values: dict[str, Any] = vars(speech) | {"title": speech.title and sys.intern(speech.title)}
    if speech.role == "chair":
        values["text"] = ""
    return Intervention.model_construct(_ALL_FIELDS, **values)


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:32]
