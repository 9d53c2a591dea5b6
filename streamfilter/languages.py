"""The ways in which people and formats name a language."""

import re

# The languages that have a stemmer or a stop list, and some other parliaments': ISO 639-1, then 639-2 and names.
_NAMES = """ar ara arabic, ca cat catalan, cs ces cze czech, cy cym wel welsh, da dan danish, de deu ger german,
    el ell gre greek, en eng english, es spa spanish español castellano, et est estonian, eu eus baq basque,
    fi fin finnish, fr fra fre french français, ga gle irish, gl glg galician, hi hin hindi, hu hun hungarian,
    hy hye arm armenian, id ind indonesian, it ita italian, lt lit lithuanian, ne nep nepali, nl nld dut dutch,
    no nb nn nor nob nno norwegian, pl pol polish, pt por portuguese, ro ron rum romanian, ru rus russian,
    sr srp serbian, sv swe swedish, ta tam tamil, tr tur turkish"""
_CODES = {name: names.split()[0] for names in _NAMES.split(",") for name in names.split()}


def language_code(tag: str) -> str:
    """`es` for `ES`, `es-AR`, `es_ES`, `spa` or `Spanish`."""
    name = re.split("[-_]", tag.strip().lower())[0]
    return _CODES.get(name, name)


def checked_language(tag: str) -> str:
    """The code, or a `ValueError`: a mistyped language would silently switch stemming off."""
    if not re.fullmatch("[a-z]{2,3}", code := language_code(tag)):
        raise ValueError("write an ISO 639 code, such as es or en")
    return code
