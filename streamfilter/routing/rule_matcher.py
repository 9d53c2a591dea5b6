"""Finds which of many rules each document meets, in one language.

A phrase has a strength in a document. AND takes the lesser of two, OR the greater, and NOT lets through only what
lacks the phrase altogether.
"""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache
from itertools import chain, islice
from typing import Self

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.routing.phrases import ALWAYS, INTEREST, Occurrences, PhraseFinder, Slot, Sought
from streamfilter.routing.rule_words import RuleWordReader
from streamfilter.text import Vocabulary, fold
from streamfilter.text.analysis import stop_words
from streamfilter.text.lexicon import ChunkIds
from streamfilter.text.rule_syntax import And, Expression, Not, Phrase, Word
from streamfilter.text.word_patterns import Reach, WordPattern, case_of

_AND, _OR, _NOT = -1, -2, -3
"""The operators of a rule's program, which is in postfix order. Any other step is a phrase's index."""


class RuleMatcher:
    """Rules, each a kind and an expression. A word or phrase that several share is looked for once."""

    def __init__(self, rules: Sequence[tuple[int, Expression]], vocabulary: Vocabulary, language: int) -> None:
        code = vocabulary.analysis.languages[language]
        self._stop_words, self._rarest = stop_words(code), float(vocabulary.idf[: len(vocabulary.stems)].max(initial=1))
        self._vocabulary, self._code = vocabulary, code
        self._patterns: dict[WordPattern, int] = {}
        self._phrases: dict[Sought, int] = {}
        self._triggers, self._lengths, self._steps = np.zeros((0, 2), np.int64), *np.zeros((2, 0), np.int64)
        self._add(rules)
        self._reader = RuleWordReader(self._patterns, vocabulary.analysis, language)
        self._finder = PhraseFinder(list(self._phrases), len(self._patterns), self._rarest)

    @property
    def size(self) -> int:
        """How many rules it has."""
        return len(self._lengths)

    def extended(self, rules: Sequence[tuple[int, Expression]]) -> Self:
        """A matcher with these rules after its own. Only they are prepared, and this one is left as it is."""
        other = copy(self)
        other._patterns, other._phrases = self._patterns.copy(), self._phrases.copy()
        other._add(rules)
        other._reader = self._reader.extended(islice(other._patterns, len(self._patterns), None))
        phrases = list(islice(other._phrases, len(self._phrases), None))
        other._finder = PhraseFinder(phrases, len(other._patterns), self._rarest, self._finder)
        return other

    def phrases(self, texts: Sequence[bytes], chunks: ChunkIds, least: float) -> Occurrences:
        """The phrases of at least this strength. Document `i` has the title `2i` and the text `2i + 1`."""
        return self._finder.find(self._reader.read(texts, chunks), least)

    def rules(self, phrases: Occurrences) -> Occurrences:
        """The rules that these phrases meet. They must be in order of document."""
        documents, found, strengths, starts = phrases
        return Occurrences(*_evaluate(documents, found, strengths, starts, *self._programs))

    def _add(self, rules: Sequence[tuple[int, Expression]]) -> None:
        self._idf = cache(_idf_of(self._vocabulary, self._code, self._rarest))
        programs, triggers = [], []
        for rule, (kind, expression) in enumerate(rules, self.size):
            program: list[int] = []
            triggers += [(phrase, rule) for phrase in self._compile(expression, kind, program) or ()]
            programs.append(program)
        self.kinds = np.array([phrase.kind for phrase in self._phrases], np.int64)
        """Each phrase's."""
        table = np.concatenate([self._triggers, np.array(triggers, np.int64).reshape(-1, 2)])
        self._triggers = table[np.argsort(table[:, 0], kind="stable")]
        self._lengths = np.append(self._lengths, np.fromiter(map(len, programs), np.int64))
        self._steps = np.append(self._steps, np.fromiter(chain.from_iterable(programs), np.int64))
        self._programs = (
            np.searchsorted(self._triggers[:, 0], np.arange(len(self._phrases) + 1)),
            self._triggers[:, 1].copy(),
            np.append(0, np.cumsum(self._lengths)),
            self._steps,
            int(self._lengths.max(initial=0)),
        )

    def _compile(self, expression: Expression, kind: int, program: list[int]) -> list[int] | None:
        """Add to the program. Returns phrases of which a matching document has at least one, if there are such."""
        if isinstance(expression, Phrase):
            program.append(self._phrases.setdefault(self._sought(expression, kind), len(self._phrases)))
            return program[-1:]
        if isinstance(expression, Not):
            self._compile(expression.part, ALWAYS, program)
            program.append(_NOT)
            return None
        needs = [self._compile(part, kind, program) for part in expression.parts]
        program += [_AND if isinstance(expression, And) else _OR] * (len(needs) - 1)
        if isinstance(expression, And):
            return min(filter(None, needs), key=len, default=None)
        return [phrase for need in needs for phrase in need or ()] if all(needs) else None

    def _sought(self, phrase: Phrase, kind: int) -> Sought:
        near = kind == INTEREST and not phrase.quoted
        slots, loose, may_break = [], False, False
        for place, word in enumerate(phrase.words):
            loose, may_break = loose or word.after_ampersand, may_break or word.after_mark
            if not phrase.quoted and self._is_filler(word, place) and (near or 0 < place < len(phrase.words) - 1):
                loose = True
                continue
            pattern = _pattern(word, phrase, near)
            idf = self._rarest if pattern.case == "acronym" else self._idf(word.text)
            index = self._patterns.setdefault(pattern, len(self._patterns))
            slots.append(Slot(index, idf) if near else Slot(index, idf, loose, may_break))
            loose = may_break = False
        return Sought(kind, near, tuple(dict.fromkeys(slots) if near else slots))

    def _is_filler(self, word: Word, place: int) -> bool:
        """Whether it is a stop word, and not an acronym or a letter such as that of `Plan A`."""
        in_capitals = word.text.isupper() and (len(word.text) > 1 or place > 0)
        return fold(word.text) in self._stop_words and not in_capitals and not word.prefix


def _pattern(word: Word, phrase: Phrase, near: bool) -> WordPattern:
    case = case_of(word.text)
    reach: Reach = "prefix" if word.prefix else "exact" if phrase.quoted else "forms"
    if near and case == "name" and len(word.text) > 1:
        # People give topics a capital by habit. Alone, it may yet be a name, so `Wells` must not become `well`.
        case, reach = "any", "longer forms" if reach == "forms" and len(phrase.words) == 1 else reach
    return WordPattern(word.text, case, reach)


def _idf_of(vocabulary: Vocabulary, language: str, rarest: float) -> Callable[[str], float]:
    """A word that the model lacks counts as the rarest, and a stop word as the commonest."""
    term_of, ids = vocabulary.analysis.term_maker(language), vocabulary.lexicon.ids

    def idf(word: str) -> float:
        if (term := term_of(word)) is None:
            return 1
        return float(vocabulary.idf[ids[term]]) if term in ids else rarest

    return idf


@compiled
def _evaluate(
    documents: Ints,
    phrases: Ints,
    strengths: Floats,
    starts: Ints,
    first_rule: Ints,
    triggered: Ints,
    first_step: Ints,
    steps: Ints,
    longest: int,
) -> tuple[Ints, Ints, Floats, Ints]:
    """Phrase `p` triggers the rules from `first_rule[p]` on, and rule `r` has the steps from `first_step[r]` on."""
    most = 0
    for phrase in phrases:
        most += first_rule[phrase + 1] - first_rule[phrase]
    found, values, size = np.empty((3, most), np.int64), np.empty(most), 0
    strength_of, start_of = np.zeros(len(first_rule)), np.full(len(first_rule), -1)
    tried = np.full(len(first_step), -1)
    stack, stack_starts = np.empty(longest), np.empty(longest, np.int64)
    first = 0
    while first < len(documents):
        document, last = documents[first], first
        while last < len(documents) and documents[last] == document:
            phrase = phrases[last]
            if strengths[last] > strength_of[phrase]:
                strength_of[phrase], start_of[phrase] = strengths[last], starts[last]
            last += 1
        for phrase in phrases[first:last]:
            for rule in triggered[first_rule[phrase] : first_rule[phrase + 1]]:
                if tried[rule] == document:
                    continue
                tried[rule], top = document, -1
                for step in steps[first_step[rule] : first_step[rule + 1]]:
                    if step >= 0:
                        top += 1
                        stack[top], stack_starts[top] = strength_of[step], start_of[step]
                    elif step == _NOT:
                        stack[top], stack_starts[top] = 0 if stack[top] else np.inf, -1
                    else:
                        top -= 1
                        left, right = stack[top], stack[top + 1]
                        stack[top] = min(left, right) if step == _AND else max(left, right)
                        if right and (not left or stack_starts[top] < 0):
                            stack_starts[top] = stack_starts[top + 1]
                if stack[0]:
                    found[0, size], found[1, size], found[2, size] = document, rule, stack_starts[0]
                    values[size] = stack[0]
                    size += 1
        for phrase in phrases[first:last]:
            strength_of[phrase], start_of[phrase] = 0, -1
        first = last
    return found[0, :size], found[1, :size], values[:size], found[2, :size]
