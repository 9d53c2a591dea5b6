"""Notifications and routings as JSON, built from plain dicts: making the records first would double the time."""

from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np
import orjson

from streamfilter.events import Document, Notification
from streamfilter.events.outputs import ROUTING_TEXT_BYTES, Unreached, notification_id
from streamfilter.model.explanation import Reason
from streamfilter.model.model import Scored
from streamfilter.routing.audience import Audience, Candidates
from streamfilter.routing.dial import POINTS
from streamfilter.routing.unreached import unreached
from streamfilter.text.fingerprint import fingerprints

_OPTIONAL = ("title", "text", "date", "url", "language", "reading", "backfill", "reason")


def results_of(scored: Scored, version: str, audience: Audience, candidates: Candidates) -> list["Routed"]:
    """A result for each document of the batch, as yet without notifications."""
    batch, shared = scored.batch, _Shared(scored, version, audience, candidates)
    return list(map(Routed, batch.documents, fingerprints(batch.segments), repeat(shared), count()))


def _json(fields: dict[str, Any]) -> bytes:
    """A copy, since orjson leaves kilobytes of spare room in each result, and a batch holds thousands."""
    return memoryview(orjson.dumps(fields)).tobytes()


class _Shared:
    """What the results of one batch have in common: its terms, the model's version and the candidates."""

    def __init__(self, scored: Scored, version: str, audience: Audience, candidates: Candidates) -> None:
        self.batch, self.version = scored.batch, version
        self._scored, self._audience, self._candidates = scored, audience, candidates

    def reason(self, row: int) -> Unreached:
        """Why one document, which reached nobody, did so."""
        people = self._audience.people
        authors = [people[author] for author in self.batch.documents[row].authors if author in people]
        return unreached(self._scored, row, self._audience.owners, authors)

    def scores(self, row: int) -> dict[str, list[float]]:
        """One document's `Routing.scores`."""
        bounds, entries = self._scores
        return dict(entries[bounds[row] : bounds[row + 1]])

    @cached_property
    def _scores(self) -> tuple[list[int], list[tuple[str, list[float]]]]:
        candidates = self._candidates
        bounds = np.searchsorted(candidates.documents, np.arange(len(self.batch.documents) + 1)).tolist()
        ids = map(self._audience.ids.__getitem__, candidates.people.tolist())
        pairs = np.column_stack([candidates.scores, candidates.thresholds]) / POINTS
        return bounds, list(zip(ids, pairs.tolist(), strict=True))


class Routed:
    """What became of one document."""

    __slots__ = ("_other", "_row", "_shared", "document", "fingerprint", "notifications")

    def __init__(self, document: Document, own_and_exact: tuple[str, str], shared: _Shared, row: int) -> None:
        own, exact = own_and_exact
        self.document = document
        self.fingerprint = document.same_version_as or own
        """Identifies this version of the document."""
        self.notifications: dict[str, bytes] = {}
        """Each notified member's `Notification` as JSON, highest score first."""
        self._shared, self._row, self._other = shared, row, own if document.same_version_as else exact

    @property
    def reason(self) -> Unreached | None:
        """Why nobody was notified, or None if somebody was. It is worked out when asked for."""
        return None if self.notifications else self._shared.reason(self._row)

    @property
    def routing(self) -> bytes:
        """The `Routing` as JSON, built when asked for."""
        document, text = self.document, self._shared.batch.segments[2 * self._row + 1]
        fields: dict[str, Any] = {
            "document_id": document.id,
            "fingerprint": self.fingerprint,
            "title": document.title,
            "text": text[:ROUTING_TEXT_BYTES].decode(errors="ignore") if text else None,
            "date": document.date,
            "url": document.url,
            "tags": document.tags,
            "authors": document.authors,
            "language": document.language and document.language[:64],
            "reading": document.reading,
            "backfill": document.backfill,
            "model_version": self._shared.version,
            "scores": self._shared.scores(self._row),
            "notified": list(self.notifications),
            "reason": self.reason,
        }
        for name in _OPTIONAL:
            if fields[name] is None:
                del fields[name]
        return _json(fields)

    def records(self) -> list[Notification]:
        """The notifications as records."""
        return [Notification.parse(value) for value in self.notifications.values()]

    def notify(self, mp_id: str, score: float, threshold: float, cause: str, reason: Reason) -> None:
        """Add a notification."""
        document, fingerprint = self.document, self.fingerprint
        event = {
            "specversion": "1.0",
            "type": "streamfilter.notification.v1",
            "source": "urn:streamfilter:filter",
            "id": notification_id(document.id, fingerprint, mp_id),
            "subject": mp_id,
            "datacontenttype": "application/json",
            "data": {
                "mp_id": mp_id,
                "document_id": document.id,
                "title": document.title,
                "url": document.url,
                "date": document.date,
                "score": score,
                "threshold": threshold,
                "terms": reason.terms,
                "model_version": self._shared.version,
                "passage": reason.passage,
                "cause": cause,
                "fingerprint": fingerprint,
                "other_id": None if self._other == fingerprint else notification_id(document.id, self._other, mp_id),
                "note": None,
                "backfill": document.backfill is True,
            },
        }
        self.notifications[mp_id] = _json(event)
