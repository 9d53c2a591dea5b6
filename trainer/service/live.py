"""Live precision and recall: who was notified of a document, against who later spoke on it."""

import datetime as dt
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from streamfilter.bus import Message
from streamfilter.errors import RecordError
from streamfilter.events import Document, Routing
from streamfilter.model.store.training import LiveFigures
from trainer.corpus import Debate
from trainer.service.linking import DebateIndex, Identifiers, identifiers

MAX_ROUTINGS = 100_000
"""Only the latest are remembered, so that memory stays flat."""
_RECENT_DOCUMENTS = 200


class _Routed(NamedTuple):
    identifiers: Identifiers
    fingerprint: str
    date: dt.date | None
    at: float
    notified: tuple[str, ...]
    authors: tuple[str, ...]


class LiveMeasure:
    """Remembers whom the router notified of each document, to compare with later debates."""

    def __init__(self) -> None:
        self._routed: dict[str, _Routed] = {}
        self._recent: dict[str, Document] = {}

    def __len__(self) -> int:
        return len(self._routed)

    def recent_documents(self) -> list[Document]:
        """The titles and the starts of the documents routed last."""
        return list(self._recent.values())

    def apply(self, message: Message) -> None:
        if message.value is None:
            self._routed.pop(message.key or "", None)
            self._recent.pop(message.key or "", None)
            return
        with suppress(RecordError):
            routing = Routing.parse(message.value)
            if routing.backfill:
                return  # the model may have learnt its debate long ago
            earlier = self._routed.get(routing.document_id)
            if earlier and earlier.fingerprint == routing.fingerprint and routing.routed_at is None:
                return  # a replay, perhaps by a model that has since learnt the debate
            self._routed.pop(routing.document_id, None)
            self._routed[routing.document_id] = _Routed(
                identifiers(routing.document_id, routing.title, routing.tags),
                routing.fingerprint,
                routing.date,
                routing.routed_at or message.timestamp,
                tuple(map(sys.intern, routing.notified)),
                routing.authors,
            )
            self._recent[routing.document_id] = Document.model_construct(
                id=routing.document_id, title=routing.title, text=routing.text, language=routing.language
            )
            if len(self._recent) > _RECENT_DOCUMENTS:
                del self._recent[next(iter(self._recent))]
            if len(self._routed) > 1.1 * MAX_ROUTINGS:
                self._routed = dict(list(self._routed.items())[-MAX_ROUTINGS:])

    def measure(
        self, debates: Iterable[Debate], arrival: Callable[[Debate], float], person: Callable[[str], str], window: int
    ) -> LiveFigures:
        """Precision and recall over the `window` documents debated last. `person` resolves an author's alias.

        A debate counts only if it arrived after the routing: before that, the model may have learnt the answer.
        """
        index = DebateIndex(debates)
        linked = []
        for routed in self._routed.values():
            found = index.find(routed.identifiers, routed.date)
            if found and (debated := min(map(arrival, found))) > routed.at:
                authors = set(map(person, routed.authors))  # they are not sent their own document
                spoke = set().union(*(debate.speakers for debate in found)) - authors
                notified = set(map(person, routed.notified)) - authors
                linked.append((debated, len(notified & spoke), len(notified), len(spoke)))
        latest = sorted(linked, key=lambda counts: counts[0])[-window:]
        hits, alerts, speakers = (sum(counts[column] for counts in latest) for column in (1, 2, 3))
        return LiveFigures(
            routed=len(self._routed),
            linked=len(linked),
            precision=hits / alerts if alerts else None,
            recall=hits / speakers if speakers else None,
        )
