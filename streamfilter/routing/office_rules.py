"""What offices have asked for in words: declared interests, and always-send and mute rules."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Floats, Ints
from streamfilter.members import Directory
from streamfilter.routing.dial import WIDEST
from streamfilter.routing.phrases import ALWAYS, INTEREST, MUTE, Occurrences, Phrase, PhraseFinder
from streamfilter.text import Batch, Lexicon, Vocabulary
from streamfilter.text.vocabulary import tag_key

INTEREST_THRESHOLD = 0.2
"""The score of an interest of strength 1. It is near the default method's thresholds, so that the two rank together."""
_MIN_STRENGTH = 0.99 / WIDEST
"""A little under the weakest interest that the highest volume sends, to allow for rounding."""
_TAG_SHARE = 2 / 3
"""An interest's strength in a tag, as a share of its strength in the title, which says more about a document."""
_MOST_TAGS = 20_000
"""How many distinct tags are remembered."""
_BETWEEN_TOPICS = re.compile(r"[,;\n，、；،]|\.\s")


class Matches(NamedTuple):
    """One row for each rule that each document meets."""

    documents: Ints
    rules: Ints
    strengths: Floats
    tokens: Ints


def interest_score(strengths: Floats) -> Floats:
    """The scores of interests with these strengths. A strength multiplies the odds of `INTEREST_THRESHOLD`."""
    odds = strengths * (INTEREST_THRESHOLD / (1 - INTEREST_THRESHOLD))
    return np.asarray(odds / (1 + odds))


class OfficeRules:
    """Every office's interests and rules, as parallel arrays. A phrase that several share is looked for once."""

    def __init__(
        self, vocabulary: Vocabulary, directory: Directory, people: Sequence[str], lexicon: Lexicon | None
    ) -> None:
        self._tag_rules: defaultdict[str, list[int]] = defaultdict(list)
        self.unusable: defaultdict[str, list[str]] = defaultdict(list)
        """Each member's phrases that can never match, because they hold only stop words or punctuation."""
        terms_of = cache(vocabulary.lexicon.terms_of)
        written = [(person, *rule) for person, mp_id in enumerate(people) for rule in _rules_of(directory, mp_id)]
        wanted = (term for _, _, is_tag, text in written if not is_tag for terms in terms_of(text) for term in terms)
        self.lexicon = vocabulary.lexicon_with(wanted, lexicon)
        """Documents must be read with this, since a rule may have words that the model lacks."""
        owners: defaultdict[tuple[Phrase, str], list[tuple[int, str]]] = defaultdict(list)
        for person, kind, is_tag, text in written:
            if is_tag:
                owners[Phrase(kind, ()), tag_key(text)].append((person, text))
            elif not terms_of(text):
                self.unusable[people[person]].append(text)
            else:
                for terms in sorted(terms_of(text)):
                    ids = tuple(map(self.lexicon.ids.__getitem__, sorted(set(terms)) if kind == INTEREST else terms))
                    owners[Phrase(kind, ids), ""].append((person, text))
        for index, (_, tag) in enumerate(owners):
            if tag:
                self._tag_rules[tag].append(index)
        self._finder = PhraseFinder([phrase for phrase, _ in owners], vocabulary.idf[: len(vocabulary.stems)])
        self._counts = np.array([len(sharing) for sharing in owners.values()], np.int64)
        self._ends = np.cumsum(self._counts)
        self._phrase_kinds = np.array([phrase.kind for phrase, _ in owners], np.int64)
        self._by_tag: dict[str, list[tuple[int, float]]] = {}
        self.kinds = np.repeat(self._phrase_kinds, self._counts)
        self.people = np.array([person for sharing in owners.values() for person, _ in sharing], np.int64)
        self.texts = [text for sharing in owners.values() for _, text in sharing]
        """Each rule as its office wrote it."""
        # Ties go to the first in alphabetical order, so that no office's rules affect another's notifications.
        self.ranks = np.argsort(sorted(range(len(self.texts)), key=self.texts.__getitem__))

    def match(self, batch: Batch) -> Matches:
        """The rules that the documents meet, at the most generous volume."""
        found = self._finder.find(batch.tokens.terms, batch.tokens.indptr, _MIN_STRENGTH)
        if tagged := [
            (row, phrase, strength)
            for row, document in enumerate(batch.documents)
            for tag in document.tags
            for phrase, strength in self._in_tag(tag)
        ]:
            rows, phrases, strengths = map(np.array, zip(*tagged, strict=True))
            more = rows, phrases, strengths, np.full(len(rows), -1)
            found = Occurrences._make(map(np.concatenate, zip(found, more, strict=True)))
        counts = self._counts[found.phrases]
        rows = np.repeat(np.arange(len(counts)), counts)
        rules = np.arange(len(rows)) + (self._ends[found.phrases] - np.cumsum(counts))[rows]
        return Matches(found.documents[rows], rules, found.strengths[rows], found.tokens[rows])

    def _in_tag(self, tag: str) -> list[tuple[int, float]]:
        """The rules on this tag, with or without its prefix, and the interests that it names."""
        if (known := self._by_tag.get(tag)) is not None:
            return known
        if len(self._by_tag) > _MOST_TAGS:
            self._by_tag.clear()
        name = tag.partition(":")[2] or tag
        strengths = {rule: 1.0 for key in (tag_key(tag), tag_key(name)) for rule in self._tag_rules.get(key, ())}
        for language in range(len(self.lexicon.analysis.languages)):
            tokens = self.lexicon.read([name.encode(), b""], [language] * 2)
            found = self._finder.find(tokens.terms, tokens.indptr, _MIN_STRENGTH)
            for phrase, strength in zip(found.phrases.tolist(), found.strengths.tolist(), strict=True):
                if self._phrase_kinds[phrase] == INTEREST:
                    strengths[phrase] = max(strengths.get(phrase, 0), strength * _TAG_SHARE)
        return self._by_tag.setdefault(tag, list(strengths.items()))


def _rules_of(directory: Directory, mp_id: str) -> Iterator[tuple[int, bool, str]]:
    """Each of the member's interests and rules: its kind, whether it is on a tag, and its text."""
    chosen = directory.preferences_of(mp_id)
    topics = [topic for interest in directory.interests_of(mp_id) for topic in _BETWEEN_TOPICS.split(interest)]
    for kind, is_tag, texts in (
        (INTEREST, False, topics),
        (ALWAYS, False, chosen.always_words),
        (ALWAYS, True, chosen.always_tags),
        (MUTE, False, chosen.mute_words),
        (MUTE, True, chosen.mute_tags),
    ):
        for text in dict.fromkeys(map(str.strip, texts)):
            if text:
                yield kind, is_tag, text
