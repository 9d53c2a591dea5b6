"""The texts that a campaign routes, and the models between which it swaps."""

from collections import defaultdict
from typing import NamedTuple

from streamfilter.demo import parliament
from streamfilter.events import Document
from streamfilter.ingest import Report, read_interventions
from streamfilter.model.model import Model
from trainer.corpus import Corpus
from trainer.methods import make_fitter

COMBINING_MARKS = Document(id="marks", text="a" + "\u0301\u0316" * 400_000)
"""A valid document, on which Unicode normalisation can take quadratic time."""


class Workload(NamedTuple):
    documents: list[Document]
    models: list[Model]


def invented():
    """The second model knows a topic that the first does not, so the two route one document differently."""
    speeches = parliament.speeches()
    documents = [*parliament.documents(60), parliament.new_document()]
    return Workload(documents, [_fit(speeches), _fit(speeches + parliament.new_speeches())])


def from_corpus(path):
    """Each debate's transcript is a document. The models learn from the first 70% and 80% of the speeches."""
    speeches = list(read_interventions([path], Report()))
    debates = defaultdict(list)
    for speech in speeches:
        debates[speech.debate_id or speech.id].append(speech)
    documents = [
        Document(id=name, title=said[0].title, tags=said[0].tags, text="\n".join(speech.text for speech in said))
        for name, said in debates.items()
    ]
    return Workload(documents, [_fit(speeches[: len(speeches) * tenths // 10]) for tenths in (7, 8)])


def _fit(speeches):
    return make_fitter("auto").fit(Corpus.of(speeches))
