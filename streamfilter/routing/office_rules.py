"""What offices have asked for in words: declared interests, and always-send and mute rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Floats, Ints, compiled
from streamfilter.events import Document
from streamfilter.members import Directory
from streamfilter.routing.dial import WIDEST
from streamfilter.routing.phrases import ALWAYS, INTEREST, MUTE, Occurrences
from streamfilter.routing.rule_matcher import RuleMatcher
from streamfilter.text import Batch, Vocabulary, fold
from streamfilter.text.analysis import stop_words
from streamfilter.text.rule_syntax import Expression, Phrase, parse_leniently, topics
from streamfilter.text.vocabulary import tag_key

INTEREST_THRESHOLD = 0.2
"""The score of an interest of strength 1. It is near the default method's thresholds, so that the two rank together."""
_MIN_STRENGTH = 0.99 / WIDEST
"""A little under the weakest interest that the highest volume sends, to allow for rounding."""
_TAG_SHARE = 2 / 3
"""An interest's strength in a tag, as a share of its strength in the title, which says more about a document."""
_MOST_TAGS = 20_000
"""How many distinct tags are remembered."""
_HABIT = 3
"""If a member has this many topics and each starts with a capital, the capitals mark no names."""


class Matches(NamedTuple):
    """One row for each rule that each document meets."""

    documents: Ints
    rules: Ints
    strengths: Floats
    tokens: Ints
    """Where the text meets the rule, or -1."""


def interest_score(strengths: Floats) -> Floats:
    """The scores of interests with these strengths. A strength multiplies the odds of `INTEREST_THRESHOLD`."""
    odds = strengths * (INTEREST_THRESHOLD / (1 - INTEREST_THRESHOLD))
    return np.asarray(odds / (1 + odds))


class Rule(NamedTuple):
    """An interest's topic, or an always-send or mute rule."""

    kind: int
    text: str
    """As its office wrote it."""
    meaning: Expression | str | None
    """An expression, a tag's key, or None if it can never match because it has no word that counts."""


class _Office(NamedTuple):
    """One office's rules, kept for as long as what it has written stays the same."""

    written: tuple[tuple[str, ...], ...]
    on_words: list[Rule]
    expressions: list[int]
    """The index of each of those among all offices' expressions."""
    others: list[Rule]


class OfficeRules:
    """Every office's interests and rules, as parallel arrays. A rule that several share is looked for once."""

    def __init__(
        self, vocabulary: Vocabulary, directory: Directory, people: Sequence[str], previous: "OfficeRules | None" = None
    ) -> None:
        """`previous` is for the same vocabulary. Only the rules that it lacks are prepared.

        Those that it has and nobody wants any more are still looked for, until they are the greater part.
        """
        if previous and previous._wanted < len(previous._expressions) / 2:
            previous = None
        self._vocabulary, self._lock = vocabulary, Lock()
        self._expressions: dict[tuple[int, Expression], int] = previous._expressions.copy() if previous else {}
        self._matchers: dict[int, RuleMatcher] = previous._matchers.copy() if previous else {}
        self._in_tags: dict[tuple[str, int], list[tuple[int, float]]] = {}
        earlier = previous._offices if previous else {}
        self._offices: dict[str, _Office] = {one: self._office(directory, one, earlier.get(one)) for one in people}
        self.unusable: defaultdict[str, list[str]] = defaultdict(list)
        """Each member's entries that can never match, because they hold only stop words or punctuation."""
        on_tags: dict[tuple[int, str], int] = {}
        rules, sought, owners = list[Rule](), list[int](), list[int]()
        for person, (mp_id, office) in enumerate(self._offices.items()):
            rules += office.on_words
            sought += office.expressions
            for rule in office.others:
                if isinstance(rule.meaning, str):
                    rules.append(rule)
                    sought.append(on_tags.setdefault((rule.kind, rule.meaning), len(self._expressions) + len(on_tags)))
                else:
                    self.unusable[mp_id].append(rule.text)
            owners += [person] * (len(rules) - len(owners))
        self._tag_rules: defaultdict[str, list[int]] = defaultdict(list)
        for (_, tag), index in on_tags.items():
            self._tag_rules[tag].append(index)

        order = np.argsort(indices := np.array(sought, np.int64), kind="stable")
        self._counts = np.bincount(indices, minlength=len(self._expressions))
        self._ends = np.cumsum(self._counts)
        self._wanted: int = int(np.count_nonzero(self._counts[: len(self._expressions)]))
        self.rules: list[Rule] = [rules[at] for at in order.tolist()]
        self.kinds = np.array([rule.kind for rule in self.rules], np.int64)
        self.people = np.array(owners, np.int64)[order]
        self.texts = [rule.text for rule in self.rules]
        # Ties go to the first in alphabetical order, so that no office's rules affect another's notifications.
        self.ranks = np.argsort(sorted(range(len(self.texts)), key=self.texts.__getitem__))

    def prepare(self) -> None:
        """Do now what the first document in each language would. The untrained model has many, and gets its first."""
        languages = len(self._vocabulary.analysis.languages) if self._vocabulary.stems else 1
        for language in range(languages) if self._wanted else ():
            self._prepare(language)

    def read(self, documents: Sequence[Document]) -> Batch:
        """Read documents once, for both the model and the rules."""
        return self._vocabulary.read(documents, chunks=bool(self._wanted))

    def match(self, batch: Batch) -> Matches:
        """The rules that the documents meet, at the most generous volume."""
        tagged = [
            (row, rule, 1.0)
            for row, document in enumerate(batch.documents if self._tag_rules else ())
            for tag in document.tags
            for key in {tag_key(tag), tag_key(_name(tag))}
            for rule in self._tag_rules.get(key, ())
        ]
        found = _joined([*self._by_language(batch), _without_starts(tagged)])
        tokens = _tokens_at(found.documents, found.starts, batch.tokens.starts, batch.tokens.indptr)
        counts = self._counts[found.found]
        rows = np.repeat(np.arange(len(counts)), counts)
        rules = np.arange(len(rows)) + (self._ends[found.found] - np.cumsum(counts))[rows]
        return Matches(found.documents[rows], rules, found.strengths[rows], tokens[rows])

    def _office(self, directory: Directory, mp_id: str, earlier: _Office | None) -> _Office:
        own = directory.preferences_of(mp_id)
        written = directory.interests_of(mp_id), own.always_words, own.always_tags, own.mute_words, own.mute_tags
        if earlier and earlier.written == written:
            return earlier
        office, known = _Office(written, [], [], []), self._expressions
        for rule in rules_of(directory, mp_id, self._vocabulary.analysis.languages) if any(written) else ():
            if rule.meaning is None or isinstance(rule.meaning, str):
                office.others.append(rule)
            else:
                office.on_words.append(rule)
                office.expressions.append(known.setdefault((rule.kind, rule.meaning), len(known)))
        return office

    def _prepare(self, language: int) -> None:
        with self._lock:
            if (matcher := self._matchers.get(language)) is None:
                self._matchers[language] = RuleMatcher(list(self._expressions), self._vocabulary, language)
            elif matcher.size < len(self._expressions):
                self._matchers[language] = matcher.extended(list(self._expressions)[matcher.size :])

    def _by_language(self, batch: Batch) -> Iterator[Occurrences]:
        """The rules on words that the documents of each language meet."""
        if not self._wanted:
            return
        chunks = batch.tokens.chunks or self.read(batch.documents).tokens.chunks
        assert chunks
        languages = chunks.languages[::2].tolist()
        for language in sorted(set(languages)):
            self._prepare(language)
            phrases = self._matchers[language].phrases(batch.segments, chunks, _MIN_STRENGTH)
            if tagged := [
                (row, phrase, strength)
                for row, document in enumerate(batch.documents)
                if languages[row] == language
                for tag in document.tags
                for phrase, strength in self._in_tag(tag, language)
            ]:
                phrases = _joined([phrases, _without_starts(tagged)])
                order = np.argsort(phrases.documents, kind="stable")
                phrases = Occurrences._make(column[order] for column in phrases)
            yield self._matchers[language].rules(phrases)

    def _in_tag(self, tag: str, language: int) -> list[tuple[int, float]]:
        """The phrases of interests that a tag names, with their strengths."""
        if (known := self._in_tags.get((tag, language))) is not None:
            return known
        if len(self._in_tags) > _MOST_TAGS:
            self._in_tags.clear()
        matcher, texts = self._matchers[language], [_name(tag).encode(errors="replace"), b""]
        chunks = self._vocabulary.lexicon.read(texts, [language] * 2, chunks=True).chunks
        assert chunks
        _, phrases, strengths, _ = matcher.phrases(texts, chunks, _MIN_STRENGTH)
        own = matcher.kinds[phrases] == INTEREST
        found = list(zip(phrases[own].tolist(), (strengths[own] * _TAG_SHARE).tolist(), strict=True))
        return self._in_tags.setdefault((tag, language), found)


def rules_of(directory: Directory, mp_id: str, languages: Sequence[str]) -> Iterator[Rule]:
    """The member's interests, topic by topic, and then their rules."""
    chosen = directory.preferences_of(mp_id)
    declared = list(dict.fromkeys(topic for interest in directory.interests_of(mp_id) for topic in topics(interest)))
    by_habit = len(declared) >= _HABIT and not any(topic[0].islower() for topic in declared)
    for topic in declared:
        meaning = parse_leniently(topic[0].lower() + topic[1:] if by_habit and topic[:2].istitle() else topic)
        yield Rule(INTEREST, topic, None if is_only_stop_words(meaning, languages) else meaning)
    for kind, texts, meaning_of in (
        (ALWAYS, chosen.always_words, parse_leniently),
        (ALWAYS, chosen.always_tags, tag_key),
        (MUTE, chosen.mute_words, parse_leniently),
        (MUTE, chosen.mute_tags, tag_key),
    ):
        for text in filter(None, dict.fromkeys(map(str.strip, texts))):
            yield Rule(kind, text, meaning_of(text))


def is_only_stop_words(topic: Expression | None, languages: Sequence[str]) -> bool:
    """Whether an interest's topic has no word to look for, in any of these languages."""
    return (
        isinstance(topic, Phrase)
        and not topic.quoted
        and all(
            fold(word.text) in stop_words(language) and not word.text.isupper() and not word.prefix
            for language in languages
            for word in topic.words
        )
    )


def _name(tag: str) -> str:
    """A tag without its prefix, such as `body:`."""
    return tag.partition(":")[2] or tag


def _without_starts(rows: list[tuple[int, int, float]]) -> Occurrences:
    documents, found, strengths = np.array(rows).reshape(-1, 3).T
    return Occurrences(documents.astype(np.int64), found.astype(np.int64), strengths, np.full(len(rows), -1))


def _joined(parts: list[Occurrences]) -> Occurrences:
    return Occurrences._make(map(np.concatenate, zip(*parts, strict=True)))


@compiled
def _tokens_at(documents: Ints, starts: Ints, token_starts: Ints, indptr: Ints) -> Ints:
    """For bytes of documents' texts, the first token from there on, or the text's last. -1 stays -1."""
    tokens = np.full(len(starts), -1)
    for row in range(len(starts)):
        first, end = indptr[2 * documents[row] + 1], indptr[2 * documents[row] + 2]
        if starts[row] >= 0 and first < end:
            tokens[row] = min(first + np.searchsorted(token_starts[first:end], starts[row]), end - 1)
    return tokens
