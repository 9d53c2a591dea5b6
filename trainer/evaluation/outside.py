"""Judges methods on a library's own labelled documents: recall at the volume of alerts that each method sends.

Many members would want a document beside those whom its label names, so precision would mean nothing here.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from math import nan
from typing import NamedTuple

from streamfilter.errors import SettingsError
from streamfilter.events import Document
from streamfilter.events.inputs import LabelledDocument
from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.routing import Router
from trainer.corpus import Corpus
from trainer.evaluation.masking import NameMask
from trainer.evaluation.trials import MASKED

_BASELINE_SHARE, _BASELINE_LEAST = 0.02, 3
"""The baseline sends each document to this share of the house, and to at least this many."""


class OutsideResult(NamedTuple):
    """The figures of one method on one kind of document. Without a relevant member, some are NaN."""

    method: str
    view: str
    """The kind of document."""
    summary: dict[str, float]


class OutsideTest:
    """Labelled documents, and the corpus to train on before they are routed."""

    def __init__(self, corpus: Corpus, directory: Directory, labelled: Iterable[LabelledDocument], dev: bool) -> None:
        documents = {document.id: document for document in labelled}
        self.corpus = replace(corpus, authored=[each for each in corpus.authored if each.id not in documents])
        self.documents = [each for each in documents.values() if not dev or zlib.crc32(each.id.encode()) % 2]
        self.judged = {mp_id for debate in corpus.debates for mp_id in debate.speakers}
        self._directory = directory
        self._relevant = [set(map(directory.canonical, each.relevant)) & self.judged for each in self.documents]
        if not self.documents:
            raise SettingsError("--documents gave no document with `relevant`, a list of member ids")
        if any(each.relevant for each in self.documents) and not any(self._relevant):
            example = next(each.relevant[0] for each in self.documents if each.relevant)
            raise SettingsError(f"no id in `relevant`, such as {example!r}, is that of a member who has spoken")
        # An id, a date, tags or authors might give the label away.
        bare = [
            Document.model_construct(id=str(number), title=each.title, text=each.text, language=each.language)
            for number, each in enumerate(self.documents)
        ]
        self._views = {"": bare, MASKED: list(map(NameMask.of(corpus), bare))}

    @property
    def baseline(self) -> str:
        """The plain method to compare with, at the volume that the default method aims for."""
        return f"svm,threshold=rcut,top={max(round(_BASELINE_SHARE * len(self.judged)), _BASELINE_LEAST)}"

    def judge(self, method: str, model: Model) -> list[OutsideResult]:
        """Route the documents, as they are and with names masked. Returns a result for each kind of each."""
        router, results = Router(model, self._directory), []
        for suffix, documents in self._views.items():
            kinds = defaultdict(list)
            for labelled, relevant, routed in zip(
                self.documents, self._relevant, router.stream(documents), strict=True
            ):
                kinds[labelled.kind or "document"].append((relevant, set(routed.notifications)))
            results += [OutsideResult(method, k + suffix, figures(kinds[k], self.judged)) for k in sorted(kinds)]
        return results


def figures(outcomes: Sequence[tuple[set[str], set[str]]], members: Collection[str]) -> dict[str, float]:
    """The measures, from each document's relevant members and its notified ones. docs/evaluation.md defines them."""
    wanted = Counter(mp_id for relevant, _ in outcomes for mp_id in relevant)
    found = Counter(mp_id for relevant, notified in outcomes for mp_id in relevant & notified)
    alerts = Counter(mp_id for _, notified in outcomes for mp_id in notified)
    return {
        "documents": len(outcomes),
        "alerts_a_document": alerts.total() / len(outcomes),
        "reach_somebody": sum(bool(notified) for _, notified in outcomes) / len(outcomes),
        "recall": found.total() / wanted.total() if wanted else nan,
        "macro_recall": sum(found[mp_id] / wanted[mp_id] for mp_id in wanted) / len(wanted) if wanted else nan,
        "members_alerted": len(alerts) / len(members),
        "busiest_share": max(alerts.values(), default=0) / len(outcomes),
    }
