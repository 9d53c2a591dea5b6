"""Turns text into terms, in the same way for training and for scoring, and finds members' names in it."""

from streamfilter.languages import language_code
from streamfilter.text.analysis import Analysis, detect_language, fold
from streamfilter.text.fingerprint import exact_fingerprint, fingerprint
from streamfilter.text.lexicon import Lexicon, Tokens
from streamfilter.text.vocabulary import Batch, Vocabulary

__all__ = [
    "Analysis",
    "Batch",
    "Lexicon",
    "Tokens",
    "Vocabulary",
    "detect_language",
    "exact_fingerprint",
    "fingerprint",
    "fold",
    "language_code",
]
