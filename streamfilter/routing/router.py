"""The one place where documents become notifications."""

import datetime as dt
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Self

import numpy as np
from pydantic import ValidationError

from streamfilter.batching import batched
from streamfilter.errors import RecordError, describe
from streamfilter.events import Document, Notification, Preferences
from streamfilter.members import Directory
from streamfilter.model.explanation import Reason
from streamfilter.model.model import Model
from streamfilter.routing.audience import Audience, Candidates
from streamfilter.routing.dial import POINTS
from streamfilter.routing.output import Routed, results_of
from streamfilter.routing.why import Why, why
from streamfilter.text import Batch

_BATCH_DOCUMENTS, _BATCH_CHARACTERS = 1000, 2**22
_CAUSES = np.array(["model", "mention", "interest", "rule"], object)
_THREADS = 2
"""How many threads score a backlog. A third would only wait, since over a third of the work needs the GIL."""


class Router:
    """Turns documents into notifications, for one model and one directory of members.

    A notification depends on the document, the model, the directory and the day, and on nothing else. The directory is
    copied in as it stands. `today` matters only to the roster's dates, and defaults to the day on which it is made.
    """

    def __init__(
        self,
        model: Model,
        directory: Directory | None = None,
        today: dt.date | None = None,
        *,
        _previous: Audience | None = None,
    ) -> None:
        self.model, self.today = model, today or dt.date.today()
        self._source = directory, directory and directory.revision
        self.audience = Audience(model, directory or Directory(), self.today, _previous)

    @classmethod
    def for_judging(cls, model: Model) -> Self:
        """A router that sends what the model chooses, and no mentions."""
        return cls(model, Directory(Preferences(mp_id=mp_id, mentions=False) for mp_id in model.columns))

    def refreshed(self, model: Model, directory: Directory | None, today: dt.date) -> Self:
        """This router, or a new one if the model, the directory or the day has changed."""
        if (
            model is self.model
            and (directory, directory and directory.revision) == self._source
            and today == self.today
        ):
            return self
        return type(self)(model, directory, today, _previous=self.audience if model is self.model else None)

    def route(self, documents: Sequence[Document]) -> list[Routed]:
        """One result for each document, in order."""
        return list(self.stream(documents))

    def stream(self, documents: Iterable[Document]) -> Iterator[Routed]:
        """The same for any number of documents, in bounded memory.

        A backlog is read here and scored on other threads, since the compiled loops release the GIL.
        """
        remaining = iter(documents)
        first, following = next(_batches(remaining), []), list(islice(remaining, 1))
        if not following:
            yield from self._route(first) if first else ()
            return
        with ThreadPoolExecutor(_THREADS) as pool:
            pending = deque([pool.submit(self._route, first)])
            for batch in _batches(chain(following, remaining)):
                pending.append(pool.submit(self._route, batch))
                if len(pending) > _THREADS:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()

    def score(self, documents: Iterable[Document | Mapping[str, object]]) -> list[Notification]:
        """The notifications that the documents give, in order of document and then of score."""
        if isinstance(documents, Document | Mapping | str):
            raise TypeError("score() takes several documents: put a single one in a list")
        checked = (_document(given, f"document {number}") for number, given in enumerate(documents, 1))
        return [notification for routed in self.stream(checked) for notification in routed.records()]

    def why(self, document: Document | Mapping[str, object], mp_id: str) -> Why:
        """Why the member does or does not get the document."""
        return why(self.model, self.audience, self.route([_document(document, "the document")])[0], mp_id)

    def unusable(self, mp_id: str) -> list[str]:
        """The member's interests and rules that can never match, because they hold only stop words."""
        person = self.audience.people.get(mp_id)
        return [] if person is None else self.audience.rules.unusable.get(self.audience.ids[person], [])

    def _route(self, documents: Sequence[Document]) -> list[Routed]:
        audience = self.audience
        scored = audience.struck.applied(self.model.score_batch(audience.rules.read(documents)))
        candidates = audience.candidates(scored)
        routed = results_of(scored, self.model.version, audience, candidates)

        needed = audience.needed(candidates)
        sending = candidates.scores >= needed
        for row, one in enumerate(routed if audience.committees else ()):
            if told := self._tell_committees(one):
                own = slice(*np.searchsorted(candidates.documents, [row, row + 1]))
                sending[own] &= ~np.isin(candidates.people[own], told)
        for row, document in enumerate(documents):
            if document.only_for is not None:
                own = slice(*np.searchsorted(candidates.documents, [row, row + 1]))
                sending[own] &= np.isin(candidates.people[own], [audience.people.get(m, -1) for m in document.only_for])
        rows = np.flatnonzero(sending)
        rows = rows[np.lexsort((candidates.people[rows], -candidates.scores[rows], candidates.documents[rows]))]
        sent = candidates.take(rows)
        for row, person, score, threshold, cause, reason in zip(
            sent.documents.tolist(),
            sent.people.tolist(),
            (sent.scores / POINTS).tolist(),
            (needed[rows] / POINTS).tolist(),
            *self._reasons(scored.batch, sent),
            strict=True,
        ):
            routed[row].notify(audience.ids[person], score, threshold, cause, reason)
        return routed

    def _tell_committees(self, routed: Routed) -> list[int]:
        """Notify the members of the committees to which the document's tags are tied. Returns those people."""
        audience, document, told = self.audience, routed.document, []
        for person, committee in audience.committees.match(document.tags):
            if document.only_for is None or person in map(audience.people.get, document.only_for):
                routed.notify(audience.ids[person], 1.0, 0.0, "committee", Reason((committee,), None))
                told.append(person)
        return told

    def _reasons(self, batch: Batch, sent: Candidates) -> tuple[list[str], Iterable[Reason]]:
        """Each candidate's cause and reason."""
        audience, learnt = self.audience, sent.columns >= 0
        by_model = audience.struck.explain(batch, sent.documents[learnt], sent.columns[learnt]) if learnt.any() else []
        others = sent.take(~learnt)
        names, texts = audience.mentions.names, audience.rules.texts
        found = zip(others.people.tolist(), others.rules.tolist(), strict=True)
        terms = [names[person][:1] if rule < 0 else (texts[rule],) for person, rule in found]
        sources = map(Reason, terms, batch.passages(others.documents, others.tokens)), iter(by_model)
        causes = np.select([learnt, sent.rules < 0, sent.thresholds > 0], [0, 1, 2], 3)
        return _CAUSES[causes].tolist(), map(next, map(sources.__getitem__, learnt.tolist()))


def _batches(documents: Iterator[Document]) -> Iterator[list[Document]]:
    """The first few are smaller, so that all threads soon have work, and a short backlog is shared among them."""
    cut = partial(batched, documents, lambda one: len(one.text or ""), count=_BATCH_DOCUMENTS)
    return chain(islice(cut(_BATCH_CHARACTERS // 2), 2 * _THREADS), cut(_BATCH_CHARACTERS))


def _document(given: Document | Mapping[str, object], place: str) -> Document:
    try:
        return given if isinstance(given, Document) else Document.model_validate(given)
    except ValidationError as error:
        raise RecordError(f"{place}: {describe(error)}") from None
