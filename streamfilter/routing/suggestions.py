"""The members nearest to a document, by the public record alone: no office's interests, rules or marks count."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamfilter.events import Document
from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.routing.output import Routed
from streamfilter.routing.router import Router


class Suggestion(NamedTuple):
    """A member whose speeches resemble a document."""

    mp_id: str
    close: bool
    """Whether the model alone would send it to them."""


class Suggester:
    """Ranks members for the desk, with one model."""

    def __init__(self, model: Model) -> None:
        self.model, self._public = model, replace(model, adjustment=None)
        self._router: Router | None = None
        self._listed: tuple[object, ...] = ()
        self._directory = Directory()

    def route(self, document: Document, directory: Directory) -> Routed:
        """Route a document as if no office had chosen anything. A true count would show who has a rule for a word."""
        if (listed := (*directory.roster.values(), *directory.ties.values())) != self._listed:
            roster = (entry.model_copy(update={"interests": ()}) for entry in directory.roster.values())
            self._listed, self._directory = listed, Directory([*roster, *directory.ties.values()])
        basis = self._public, self._directory, dt.date.today()
        self._router = self._router.refreshed(*basis) if self._router else Router(*basis)
        return self._router.route([document])[0]

    def nearest(self, documents: Sequence[Document], directory: Directory, count: int) -> list[list[Suggestion]]:
        """For each document, the sitting members who are nearest to their thresholds, other than its authors."""
        if not documents or not self.model.members:
            return [[] for _ in documents]
        scored = self._public.score(documents)
        margins = scored.scores / np.maximum(scored.thresholds, 1e-6)
        found = []
        for document, row in zip(documents, margins, strict=True):
            authors, chosen = set(map(directory.canonical, document.authors)), dict[str, Suggestion]()
            for column in np.argsort(-row, kind="stable"):
                if len(chosen) == count or row[column] <= 0:
                    break
                member = self.model.members[column]
                mp_id, entry = directory.canonical(member.id), directory.entry(member.id)
                away = entry.absence(dt.date.today()) if entry else member.dormant
                if not (away or mp_id in authors or mp_id in directory.erased):
                    chosen.setdefault(mp_id, Suggestion(mp_id, bool(row[column] >= 1)))
            found.append(list(chosen.values()))
        return found
