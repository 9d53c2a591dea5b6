"""Parses what an office writes as a rule or an interest: phrases, quotes, `prefix*`, AND, OR, NOT and brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from streamfilter.errors import RecordError
from streamfilter.locales import N_
from streamfilter.text.abbreviations import SENTENCE_MARKS, is_abbreviation, without_dots
from streamfilter.text.analysis import words

MOST_NESTED = 10
SHORTEST_PREFIX = 3
OPERATORS = "AND", "OR", "NOT"
QUOTES = '"“”„«»'

_TOKEN = re.compile(rf"[{QUOTES}][^{QUOTES}]*[{QUOTES}]?|[()]|[^\s(){QUOTES}]+")
_PUNCTUATION = re.compile(f"([{SENTENCE_MARKS}&*])")
_TOPIC_END = re.compile(rf"[{QUOTES}][^{QUOTES}]*[{QUOTES}]|\([^()]*\)|(?P<end>[,;\n，、；،]|(?<=\S)\.\s)")
_LAST_WORD = re.compile(r"[\w.]*$")


class Word(NamedTuple):
    """One word of a phrase, as it was typed."""

    text: str
    prefix: bool = False
    after_mark: bool = False
    """Whether a full stop or the like stands before it, so that a text may have one there too."""
    after_ampersand: bool = False


@dataclass(frozen=True)
class Phrase:
    """Words that must stand together."""

    words: tuple[Word, ...]
    quoted: bool = False


@dataclass(frozen=True)
class And:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Not:
    part: "Expression"


Expression = Phrase | And | Or | Not


class RuleSyntaxError(RecordError):
    """A rule cannot be read. The fault is in `text[start:end]`."""

    def __init__(self, problem: str, text: str, start: int, end: int) -> None:
        super().__init__(f"“{text}”, character {start + 1}: {problem}")
        self.problem, self.text, self.start, self.end = problem, text, start, end


@lru_cache(2**15)
def parse(text: str) -> Expression:
    """The rule's meaning, or `RuleSyntaxError`. NOT binds most tightly, then AND, then OR."""
    return _Parser(text).rule()


def parse_leniently(text: str) -> Expression | None:
    """The same, but a rule that cannot be read is one phrase of its words. None if it has no word."""
    try:
        return parse(text)
    except RuleSyntaxError:
        found = tuple(_words(as_plain_words(text)))
        return Phrase(found) if found else None


def as_plain_words(text: str) -> str:
    """The text without anything that a rule reads as syntax."""
    parts = re.sub(f"[()*{QUOTES}]", " ", text).split()
    return " ".join(part.lower() if part in OPERATORS else part for part in parts)


def topics(interest: str) -> list[str]:
    """The topics of an interest, which commas, semicolons and full stops part, except within quotes or brackets."""
    found, start = [], 0
    for mark in _TOPIC_END.finditer(interest):
        if mark["end"] and not (mark[0][0] == "." and _ends_in_abbreviation(interest[start : mark.start()])):
            found.append(interest[start : mark.start()])
            start = mark.end()
    return [topic for topic in map(str.strip, [*found, interest[start:]]) if topic]


def phrases_of(expression: Expression) -> Iterator[Phrase]:
    """Every phrase in the expression, from left to right."""
    if isinstance(expression, Phrase):
        yield expression
    else:
        for part in (expression.part,) if isinstance(expression, Not) else expression.parts:
            yield from phrases_of(part)


def _ends_in_abbreviation(text: str) -> bool:
    last = _LAST_WORD.findall(text[-20:])[0]
    return is_abbreviation(last) or without_dots(last) != last


def _words(text: str, *, prefixes: bool = False) -> Iterator[Word]:
    pieces, between = _PUNCTUATION.split(without_dots(text)), ""
    for piece, following in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        found = words(piece)
        for place, word in enumerate(found, 1):
            is_prefix = prefixes and following == "*" and place == len(found)
            yield Word(word, is_prefix, bool(between.strip("&*")), "&" in between)
            between = ""
        between += following


def _asks_for_something(expression: Expression) -> bool:
    """Whether a document must have some phrase to meet it."""
    if isinstance(expression, Phrase | Not):
        return isinstance(expression, Phrase)
    return (any if isinstance(expression, And) else all)(map(_asks_for_something, expression.parts))


class _Parser:
    """A recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str) -> None:
        self._text, self._tokens, self._at = text, list(_TOKEN.finditer(text)), 0

    def rule(self) -> Expression:
        self._check_pairs()
        if not any(token[0] in OPERATORS for token in self._tokens):  # as in: Finance (No. 2) Bill
            self._tokens = [token for token in self._tokens if token[0] not in "()"]
        if not self._tokens:
            raise RuleSyntaxError(N_("There is no word here."), self._text, 0, len(self._text))
        expression = self._any()
        self._expect_end("")
        if not _asks_for_something(expression):
            raise self._error(
                N_("NOT can only narrow a rule. Say first what to look for, as in: rail NOT freight."),
                next(token for token in reversed(self._tokens) if token[0] == "NOT"),
            )
        return expression

    def _check_pairs(self) -> None:
        opened: list[re.Match[str]] = []
        for token in self._tokens:
            if token[0][0] in QUOTES and (len(token[0]) == 1 or token[0][-1] not in QUOTES):
                raise self._error(N_("This quotation mark is never closed."), token)
            if token[0] == "(":
                opened.append(token)
                if len(opened) > MOST_NESTED:
                    raise self._error(N_("Brackets may be nested ten deep, and no deeper."), token)
            elif token[0] == ")":
                if not opened:
                    raise self._error(N_("This bracket was never opened."), token)
                opened.pop()
        if opened:
            raise self._error(N_("This bracket is never closed."), opened[-1])

    def _any(self) -> Expression:
        parts = [self._all()]
        while self._take("OR"):
            parts.append(self._all())
        return Or(tuple(parts)) if parts[1:] else parts[0]

    def _all(self) -> Expression:
        parts = [self._maybe_not()]
        while self._take("AND") or self._next() == "NOT":
            parts.append(self._maybe_not())
        return And(tuple(parts)) if parts[1:] else parts[0]

    def _maybe_not(self) -> Expression:
        return Not(self._operand()) if self._take("NOT") else self._operand()

    def _operand(self) -> Expression:
        if self._take("("):
            expression = self._any()
            self._expect_end(")")
            return expression
        if not self._next():
            raise self._error(N_("A word or phrase must follow this."), self._tokens[-1])
        first = self._tokens[self._at]
        if first[0] in (*OPERATORS, ")"):
            raise self._error(N_("A word or phrase must come before this."), first)
        quoted = first[0][0] in QUOTES
        while not quoted and self._next() not in (*OPERATORS, "(", ")", "") and self._next()[0] not in QUOTES:
            self._check_stars(self._tokens[self._at])
            self._at += 1
        self._at += quoted
        start, end = first.start(), self._tokens[self._at - 1].end()
        if not (found := tuple(_words(self._text[start:end], prefixes=not quoted))):
            raise RuleSyntaxError(N_("There is no word here."), self._text, start, end)
        return Phrase(found, quoted)

    def _check_stars(self, token: re.Match[str]) -> None:
        for star in re.finditer(r"\*", token[0]):
            before, after = token[0][: star.start()], token[0][star.end() :]
            last = (words(before) or [""])[-1] if words(before[-2:] + "x")[-1] != "x" else ""
            if len(last) < SHORTEST_PREFIX or after[:1].isalnum():
                problem = N_("A star must end a word of three letters or more, as in: agricult*.")
                raise RuleSyntaxError(problem, self._text, token.start() + star.start(), token.start() + star.end())

    def _expect_end(self, end: str) -> None:
        if not self._take(end):
            raise self._error(
                N_("Put AND or OR before this, or quotes round the whole phrase."), self._tokens[self._at]
            )

    def _next(self) -> str:
        return self._tokens[self._at][0] if self._at < len(self._tokens) else ""

    def _take(self, token: str) -> bool:
        found = self._next() == token
        self._at += found
        return found

    def _error(self, problem: str, token: re.Match[str]) -> RuleSyntaxError:
        return RuleSyntaxError(problem, self._text, *token.span())
