"""Stand-ins for labelled outside documents: later titles, speeches and authored documents, with whose they are."""

from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Ints
from streamfilter.model.auto.spans import DocumentSpans, gather, lengths, spans
from streamfilter.model.outside.interests import LONG_WORDS, SHORT_WORDS
from trainer.auto.examples import Examples

_MOST = 1200
"""Of speeches, and of authored documents."""
_ENOUGH_AUTHORED, _THINNING = 300, 4
"""With so many real outside documents of a length, only one in so many speeches stands in for them."""


class Labelled(NamedTuple):
    """Texts, and the members to whom each is relevant."""

    documents: DocumentSpans
    relevant: Bools

    def take(self, rows: Ints) -> "Labelled":
        return Labelled(self.documents.take(rows), self.relevant[rows])


def held_out(examples: Examples, debates: int, authored: int, shown: Bools) -> list[list[Labelled]]:
    """Short texts and long ones, from after the first `debates` debates and the first `authored` documents.

    A title is the cleanest label, since its debate's speakers did not write it. Of a speech, only `shown` stems stay.
    """
    random = np.random.default_rng(0)
    turns, signed = (
        np.sort(random.permutation(rows)[:_MOST])
        for rows in (np.flatnonzero(examples.turn_debates >= debates), np.arange(authored, examples.authors.shape[0]))
    )
    speeches, speakers = (
        examples.turns.take(turns),
        examples.turn_members[turns, None] == np.arange(len(examples.members)),
    )
    terms, bounds = gather(speeches.terms, speeches.texts)
    kept = np.append(shown, False)[terms]
    texts = spans(np.append(0, np.cumsum(kept))[bounds])
    bare, titled = speeches._replace(terms=terms[kept], titles=texts * 0, texts=texts), lengths(speeches.titles) > 0
    openings = bare._replace(texts=np.minimum(texts, texts[:, :1] + SHORT_WORDS // 2))
    short = [
        Labelled(speeches._replace(texts=texts * 0), speakers).take(np.flatnonzero(titled)),
        Labelled(openings, speakers).take(np.flatnonzero(~titled)),
    ]
    documents = Labelled(examples.authored.take(signed), examples.authors[signed].toarray() > 0)
    is_long = lengths(documents.documents.texts) > (SHORT_WORDS * LONG_WORDS) ** 0.5
    kinds = []
    for spoken, chosen in (short, ~is_long), ([Labelled(bare, speakers)], is_long):
        step = _THINNING if chosen.sum() >= _ENOUGH_AUTHORED else 1
        thinned = [one.take(np.arange(0, len(one.relevant), step)) for one in spoken]
        kinds.append([*thinned, documents.take(np.flatnonzero(chosen))])
    return kinds
