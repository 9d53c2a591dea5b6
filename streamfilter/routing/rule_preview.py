"""What an office's interests and rules would have done with some documents, and what may be wrong with them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from streamfilter.events import Document, Preferences, RosterEntry
from streamfilter.events.members import MAX_VOLUME
from streamfilter.members import Directory
from streamfilter.routing.dial import DIAL, POINTS, to_points
from streamfilter.routing.office_rules import (
    INTEREST_THRESHOLD,
    OfficeRules,
    Rule,
    interest_score,
    is_only_stop_words,
    rules_of,
)
from streamfilter.routing.phrases import ALWAYS, INTEREST, MUTE
from streamfilter.text import Vocabulary, fold
from streamfilter.text.analysis import stop_words
from streamfilter.text.rule_syntax import And, Expression, Not, Or, Phrase, RuleSyntaxError, parse, phrases_of, topics

Caution = Literal["no-words", "contradiction", "sentence", "comma", "lower-case-operator", "capitals"]

_SENTENCE_TERMS, _SENTENCE_WORDS = 5, 8
"""A topic with this many words that are not stop words, or this many in all, reads as a sentence."""
_LISTS = {INTEREST: "interests", ALWAYS: "always_{}", MUTE: "mute_{}"}
_AS_TYPED, _IN_LOWER_CASE = "as typed", "in lower case"


class Outcome(NamedTuple):
    """What one topic or rule would have done."""

    field: str
    """The list of `Preferences` that it is in."""
    text: str
    error: RuleSyntaxError | None
    cautions: list[Caution]
    documents: list[int]
    """The indices of the documents that it would have sent or, if it mutes, held back."""


def syntax_errors(wanted: Preferences, current: Preferences) -> Iterator[RuleSyntaxError]:
    """Those of the new entries. One that is stored already never stands in the way of saving."""
    for field in ("interests", "always_words", "mute_words"):
        for entry in getattr(wanted, field):
            if entry.strip() and entry not in getattr(current, field):
                yield from filter(None, map(_error, topics(entry) if field == "interests" else [entry.strip()]))


def preview_rules(
    vocabulary: Vocabulary, chosen: Preferences, listed: Sequence[str], documents: Sequence[Document]
) -> list[Outcome]:
    """An outcome for each topic and rule, in order. `listed` holds the member's interests on the roster."""
    languages = vocabulary.analysis.languages
    lowered = {field: tuple(map(_lower, getattr(chosen, field))) for field in ("always_words", "mute_words")}
    directory = Directory(
        [
            RosterEntry(id=_AS_TYPED, interests=tuple(listed[:1000])),
            chosen.model_copy(update={"mp_id": _AS_TYPED}),
            Preferences.model_construct(mp_id=_IN_LOWER_CASE).model_copy(update=lowered),
        ]
    )
    met, met_in_lower_case = _met(vocabulary, directory, documents, chosen.volume)
    sent, muted = ({row for (k, _, _), rows in met.items() if k == kind for row in rows} for kind in (ALWAYS, MUTE))
    own = {row for row, document in enumerate(documents) if chosen.mp_id in document.authors}
    overruled = {INTEREST: muted | own, ALWAYS: set(), MUTE: sent}
    outcomes = []
    for rule in rules_of(directory, _AS_TYPED, languages):
        on_tag, rows = isinstance(rule.meaning, str), met[_key(rule)]
        error = None if on_tag else _error(rule.text)
        cautions = [] if error else list(_cautions(rule, languages))
        if not error and not rows and met_in_lower_case[rule.kind, on_tag, _lower(rule.text)]:
            cautions.append("capitals")
        field = _LISTS[rule.kind].format("tags" if on_tag else "words")
        outcomes.append(
            Outcome(field, rule.text, error, cautions, [] if error else sorted(rows - overruled[rule.kind]))
        )
    return outcomes


def _met(
    vocabulary: Vocabulary, directory: Directory, documents: Sequence[Document], volume: int
) -> list[defaultdict[tuple[int, bool, str], set[int]]]:
    """The documents that meet each rule as it was typed, and each rule in lower case."""
    met: list[defaultdict[tuple[int, bool, str], set[int]]] = [defaultdict(set), defaultdict(set)]
    if documents:
        rules = OfficeRules(vocabulary, directory, [_AS_TYPED, _IN_LOWER_CASE])
        rows, found, strengths, _ = rules.match(rules.read(documents))
        enough = to_points(interest_score(strengths)) >= DIAL[volume + MAX_VOLUME, round(INTEREST_THRESHOLD * POINTS)]
        for at in np.flatnonzero(enough | (rules.kinds[found] != INTEREST)):
            met[rules.people[found[at]]][_key(rules.rules[found[at]])].add(int(rows[at]))
    return met


def _key(rule: Rule) -> tuple[int, bool, str]:
    return rule.kind, isinstance(rule.meaning, str), rule.text


def _lower(text: str) -> str:
    """With its names in lower case. Acronyms and operators stay."""
    return " ".join(word.lower() if word.istitle() else word for word in text.split())


def _error(text: str) -> RuleSyntaxError | None:
    try:
        parse(text)
    except RuleSyntaxError as error:
        return error
    return None


def _cautions(rule: Rule, languages: Sequence[str]) -> Iterator[Caution]:
    if isinstance(rule.meaning, str):
        return
    if rule.meaning is None or (rule.kind == INTEREST and is_only_stop_words(rule.meaning, languages[:1])):
        yield "no-words"
        return
    if _contradicts(rule.meaning):
        yield "contradiction"
    unquoted = [[fold(word.text) for word in phrase.words] for phrase in phrases_of(rule.meaning) if not phrase.quoted]
    if rule.kind == INTEREST:
        terms = (min(len(set(words) - stop_words(language)) for language in languages) for words in unquoted)
        if any(count >= _SENTENCE_TERMS for count in terms) or any(len(words) >= _SENTENCE_WORDS for words in unquoted):
            yield "sentence"
    elif isinstance(rule.meaning, Phrase) and unquoted and {",", ";"} & set(rule.text):
        yield "comma"
    if any({"or", "not"} & set(words[1:-1]) for words in unquoted):
        yield "lower-case-operator"


def _contradicts(expression: Expression) -> bool:
    """Whether it plainly rules out what it asks for, as `rail freight NOT rail` does."""
    if isinstance(expression, Or):
        return all(map(_contradicts, expression.parts))
    if not isinstance(expression, And):
        return False
    excluded = [part.part for part in expression.parts if isinstance(part, Not)]
    banned = [one for part in excluded for one in (part.parts if isinstance(part, Or) else [part])]
    return any(_contradicts(part) or _implies(part, banned) for part in expression.parts)


def _implies(expression: Expression, banned: Sequence[Expression]) -> bool:
    """Whether a document that meets the expression must meet one of these."""
    if isinstance(expression, And | Or):
        return (any if isinstance(expression, And) else all)(_implies(part, banned) for part in expression.parts)
    return isinstance(expression, Phrase) and any(
        isinstance(one, Phrase) and one.quoted <= expression.quoted and _spelt(one) in _spelt(expression)
        for one in banned
    )


def _spelt(phrase: Phrase) -> str:
    return "".join(f" {word.text}{'*' * word.prefix} " for word in phrase.words)
