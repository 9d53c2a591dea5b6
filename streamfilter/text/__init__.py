"""Turns text into terms, in the same way for training and for scoring, and finds members' names in it."""

from typing import TYPE_CHECKING

from streamfilter.languages import language_code
from streamfilter.lazy import names_from
from streamfilter.text.analysis import Analysis, detect_language, fold

if TYPE_CHECKING:
    from streamfilter.text.lexicon import Lexicon, Tokens
    from streamfilter.text.vocabulary import Batch, Vocabulary

__all__ = [
    "Analysis",
    "Batch",
    "Lexicon",
    "Tokens",
    "Vocabulary",
    "detect_language",
    "fold",
    "language_code",
]

if not TYPE_CHECKING:  # these load numpy and scipy
    __getattr__ = names_from(
        __name__, {"Lexicon": "lexicon", "Tokens": "lexicon", "Batch": "vocabulary", "Vocabulary": "vocabulary"}
    )
