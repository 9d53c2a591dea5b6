"""Why a document reached nobody. The reason never shows what an office has chosen."""

from typing import Literal

import numpy as np

from streamfilter.arrays import Ints
from streamfilter.events.outputs import Unreached
from streamfilter.locales import N_
from streamfilter.model.model import Scored
from streamfilter.text import language_code
from streamfilter.text.analysis import is_foreign

Unscorable = Literal["no-model", "unknown-language", "no-known-term", "not-policy"]

REASONS: dict[Unreached, str] = {
    "no-model": N_("there is no model yet"),
    "unknown-language": N_("it is in a language that the model does not know"),
    "no-known-term": N_("the model knows none of its words"),
    "not-policy": N_("it does not seem to be about policy"),
    "only-authors": "no member is close enough, other than its authors",
    "no-member-close": "no member is close enough",
}
"""Each reason in words."""
_FAMILIAR = 0.6
"""A document of whose words the model knows this share is in its language, and is spared the slow detection."""


def unscorable(scored: Scored, row: int) -> Unscorable | None:
    """What about the document itself keeps the model from sending it, if anything. It depends on no office."""
    if not scored.scores.shape[1]:
        return "no-model"
    if _is_foreign(scored, row):
        return "unknown-language"
    if not scored.known[row]:
        return "no-known-term"
    return None if scored.policy[row] else "not-policy"


def unreached(scored: Scored, row: int, owners: Ints, authors: list[int]) -> Unreached:
    """Why nobody was notified. `owners` has the person behind each of the model's columns, or -1.

    A member who was close enough, but has muted the document or turned the dial down, counts as not close enough.
    """
    if reason := unscorable(scored, row):
        return reason
    if authors:
        close = owners[scored.scores[row] >= scored.thresholds[row]]
        if not set(authors).isdisjoint(close.tolist()):
            return "only-authors"
    return "no-member-close"


def _is_foreign(scored: Scored, row: int) -> bool:
    batch = scored.batch
    document, vocabulary, tokens = batch.documents[row], batch.vocabulary, batch.tokens
    terms = tokens.terms[tokens.indptr[2 * row] : tokens.indptr[2 * row + 2]]
    if np.count_nonzero(terms.view(np.uint32) < len(vocabulary.stems)) >= _FAMILIAR * len(terms):
        return False
    if document.language:
        return language_code(document.language) not in vocabulary.analysis.languages
    return is_foreign([document.title or "", document.text or ""], vocabulary.analysis.languages)
