"""Tells the full stop of an abbreviation from one that ends a sentence."""

import re

SENTENCE_MARKS = ".!?;|。！？；…؟।\u2029"
INITIAL = r"(?:(?P<letter>[^\W\d_])(?P=letter)?)"
"""A pattern for one part of a dotted acronym: a letter as in U.K., or a doubled one as in EE.UU."""

_DOTTED = re.compile(rf"(?<![^\W_]){INITIAL}(?:\.([^\W\d_])\2?(?![^\W_]))+\.?")
_NO_VOWEL = re.compile("[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3}")
"""St, Mr, Dr, Ltd and their like, in any language."""
_LISTED = """Abs Art Av Avda Co Dra Gen Gov Hon Inc Mlle Mme No Núm Prof Rep Rev Sen Sra Sras Sres Sta Ste Sto
    art hon núm st v vs"""
_OTHERS = frozenset(_LISTED.split())


def is_abbreviation(word: str) -> bool:
    """Whether a full stop after this word is likely to be its own."""
    return (len(word) == 1 and word.isupper()) or word in _OTHERS or bool(_NO_VOWEL.fullmatch(word))


def without_dots(text: str) -> str:
    """The text with `U.K.` written as `UK`."""
    return _DOTTED.sub(lambda dotted: dotted[0].replace(".", "") + " " * dotted[0].endswith("."), text)
