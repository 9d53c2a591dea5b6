"""Rewrites rules that were stored before rules had a syntax, so that each keeps what it evidently meant."""

from streamfilter.events import Preferences
from streamfilter.text.analysis import words
from streamfilter.text.rule_syntax import OPERATORS, Phrase, RuleSyntaxError, as_plain_words, parse
from streamfilter.text.word_patterns import case_of

_LONGEST_ACRONYM = 4
"""A longer word in capitals is either an ordinary one, or an acronym that no ordinary word resembles."""
_LONGEST_RULE = 1000


def upgraded(stored: Preferences) -> Preferences:
    """The preferences, with their interests and rules in today's syntax."""
    written = (*stored.interests, *stored.always_words, *stored.mute_words)
    capitals_count = any(text.strip()[:1].islower() for text in written)
    changes = {
        name: tuple(_rule(text, capitals_count) for text in getattr(stored, name))
        for name in ("always_words", "mute_words")
    }
    return stored.model_copy(update=changes | {"interests": tuple(map(_readable, stored.interests))})


def _readable(text: str) -> str:
    """Plain words for what would be a syntax error, and lower case for what was typed with the caps lock on."""
    if text.isupper() and any(len(word) > _LONGEST_ACRONYM and word not in OPERATORS for word in words(text)):
        text = " ".join(word if word in ("OR", "NOT") else word.lower() for word in text.split())
    try:
        parse(text)
    except RuleSyntaxError:
        return as_plain_words(text) or text
    return text


def _rule(text: str, capitals_count: bool) -> str:
    """An office that began some entry in lower case meant its capitals. Another's may be mere habit."""
    text = _readable(text)
    if capitals_count or not words(text) or not isinstance(phrase := parse(text), Phrase) or phrase.quoted:
        return text
    if all(case_of(word.text) != "name" for word in phrase.words):
        return text
    if (
        len(phrase.words) == 1
        and not phrase.words[0].prefix
        and len(either := f'{text} OR "{text.lower()}"') <= _LONGEST_RULE
    ):
        return either
    return " ".join(word.lower() if word.istitle() else word for word in text.split())
