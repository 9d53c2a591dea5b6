"""Finds which members each document names.

A look-up on the ids of a batch's words finds the few places where a name may stand. Only there is the text itself read,
for its capitals and punctuation. A missed surname is preferred to a false alert.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from threading import Lock
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Ints, compiled
from streamfilter.text.analysis import fold
from streamfilter.text.forms_of_address import FORMS_OF_ADDRESS
from streamfilter.text.name_forms import NOBODY, WORD, Form, Kind, forms_of, is_initial, key, parse
from streamfilter.text.stop_words import STOP_WORDS
from streamfilter.text.vocabulary import Batch, Vocabulary

MOST_NAMED = 10
"""A document that names more members is a list, of votes or signatures. Only those in its title are mentioned."""
_OTHER, _INITIAL, _ADDRESS, _FIRST_NAME_WORD = range(4)
"""The codes of words. Each word of a name has its own, from the last of these on."""
_COMMON_IDF = 4.0
"""A word whose idf is under this is in every twentieth debate, as `Speaker` is."""
_RICH_VOCABULARY = 5000
"""With fewer stems than this, a word that the vocabulary lacks may still be an everyday one."""
_TRIES = 4
"""How many places with the same words are read in one text."""
_MOST_PLACES = 5000
"""How many places are looked at in one text. That many names make it a list."""
_BYTES_BEFORE, _BYTES_AFTER = 48, 112
"""How much of the text is read around a place."""
_WORDS_BEFORE = 3
"""How many words before a place its name may start, since stop words are not among a batch's words."""
_HASHED_WORDS, _HASH_BASE = 8, 1_000_003
"""Places are told apart by a polynomial hash of up to this many words."""
_LONGEST_ABBREVIATION = 4
"""After a longer form of address, a full stop ends the sentence."""
_JOINS = re.compile(r"[^\S\n]*(?:[-‐‑'’·・]|\n)?[^\S\n]*")
"""What may stand between two words of a name."""


class Mentions(NamedTuple):
    """One row for each member whom each document names, in order of document and member."""

    documents: Ints
    members: Ints
    tokens: Ints
    """Where the text first names the member, or -1 if the title alone does."""
    in_title: Bools

    def without_lists(self) -> "Mentions":
        """Without those that only stand in a list of names."""
        if len(self.documents) <= MOST_NAMED:
            return self
        kept = self.in_title | (np.bincount(self.documents)[self.documents] <= MOST_NAMED)
        return Mentions._make(column[kept] for column in self)


class NameFinder:
    """Finds members' names in batches that were read with any lexicon of the vocabulary.

    A full name counts in any letter case, with or without accents and middle initials, and as `Surname, First`. A
    surname counts after a form of address, if nobody else bears it and it is not a common word.
    """

    def __init__(self, names: Sequence[Iterable[str]], vocabulary: Vocabulary, others: Iterable[str] = ()) -> None:
        """`names[i]` holds the spellings of member `i`'s name. `others` are people not to take for them."""
        languages = vocabulary.analysis.languages
        stop_lists = [set(fold(STOP_WORDS.get(language, "")).split()) for language in languages]
        self._stop_words = set().union(*stop_lists)
        self._addresses = frozenset(fold(" ".join(FORMS_OF_ADDRESS.get(code, "") for code in languages)).split())
        self._vocabulary = vocabulary
        written = [(member, name) for member, own in enumerate(names) for name in own]
        parsed = [
            (member, name)
            for member, spelling in [*written, *((NOBODY, name) for name in others)]
            for name in parse(spelling, self._addresses, self._stop_words.__contains__)
        ]
        self._forms = forms_of(parsed, cache(self._is_common), self._stop_words.__contains__)
        self._openings = {words[:length] for words in self._forms for length in range(1, len(words) + 1)}
        name_words = sorted({word for words in self._forms for word in words} - self._addresses)
        self._codes = dict.fromkeys(self._addresses, _ADDRESS)
        self._codes |= {word: code for code, word in enumerate(name_words, _FIRST_NAME_WORD)}
        self._size = _FIRST_NAME_WORD + len(name_words)
        pairs = sorted({pair for stop in (set(), *stop_lists) for pair in self._pairs(stop)})
        self._anchors = np.array([first * self._size + second for first, second in pairs], np.int64)
        self._lock = Lock()
        self._coded: tuple[Sequence[str], Ints] = (), np.zeros(0, np.int32)

    def find(self, batch: Batch) -> Mentions:
        """The members whom the documents name, their own authors included."""
        found: dict[tuple[int, int], list[int]] = {}  # by document and member, the first token in the title and text
        if len(self._anchors):
            tokens = batch.tokens
            codes = self._codes_of(tokens.spellings, tokens.forms)
            places = _places(tokens.forms, tokens.indptr, codes, self._anchors, self._size)
            namesakes: set[tuple[int, int]] = set()
            tries: Counter[tuple[int, int]] = Counter()
            for segment, token, start, words in np.column_stack(
                (places[:, :2], tokens.starts[places[:, 1]], places[:, 2])
            ).tolist():
                if tries[segment, words] >= _TRIES:
                    continue
                tries[segment, words] += 1
                form = self._form_at(_Passage(batch.segments[segment], start))
                if form is None:
                    continue
                tries[segment, words] = _TRIES
                pair = segment // 2, form.member
                if form.member == NOBODY or (form.kind == Kind.SURNAME and pair in namesakes):
                    continue
                if pair not in found and self._is_namesake(form, batch, pair[0], token, codes):
                    namesakes.add(pair)
                elif (where := found.setdefault(pair, [-1, -1]))[segment % 2] < 0:
                    where[segment % 2] = token
        rows = np.array([(*pair, *where) for pair, where in sorted(found.items())], np.int64).reshape(-1, 4)
        return Mentions(rows[:, 0], rows[:, 1], rows[:, 3], rows[:, 2] >= 0)

    def _is_common(self, word: str) -> bool:
        """Whether the parliament uses the word often, or mostly without a capital."""
        vocabulary = self._vocabulary
        stems = (vocabulary.lexicon.ids.get(term) for terms in vocabulary.lexicon.terms_of(word) for term in terms)
        return word in self._stop_words or any(
            stem is not None and (vocabulary.words[stem].islower() or vocabulary.idf[stem] < _COMMON_IDF)
            for stem in stems
        )

    def _pairs(self, stop_words: set[str]) -> Iterator[tuple[int, int]]:
        """The codes of the two adjacent words with which each form opens, once these stop words are dropped.

        A lone surname is paired with _ADDRESS, or with _OTHER where any word may come before it.
        """
        for words, form in self._forms.items():
            codes = [self._codes[word] for word in words if word not in stop_words]
            if form.member == NOBODY or not codes:
                continue
            if len(codes) > 1:
                yield codes[0], codes[1]
            elif len(words) > 1 or form.name.opens_with_initial or not stop_words.isdisjoint(self._addresses):
                yield _OTHER, codes[0]
            else:
                yield _ADDRESS, codes[0]

    def _codes_of(self, spellings: Sequence[str], forms: Ints) -> Ints:
        """Each spelling's code, or -1 until it is among `forms`. A lexicon only adds to its spellings."""
        with self._lock:
            known, codes = self._coded
            codes = codes if known is spellings else codes[:0]
            if len(codes) < len(spellings):
                codes = np.concatenate([codes, np.full(len(spellings) - len(codes), -1, np.int32)])
            new = _uncoded(forms, codes)
            words = map(fold, map(spellings.__getitem__, new.tolist()))
            codes[new] = [self._codes.get(word, _INITIAL if is_initial(word) else _OTHER) for word in words]
            self._coded = spellings, codes
            return codes

    def _form_at(self, passage: "_Passage") -> Form | None:
        """The name that covers the passage's own word. Of two that overlap, the earlier and then the longer holds."""
        first = max(passage.here - _WORDS_BEFORE, 0)
        while first <= passage.here < len(passage.words):
            form, last = None, first
            if (passage.keys[first],) in self._openings:
                for run, words in reversed(list(passage.runs(first, self._openings))):
                    if words in self._forms and self._fits(self._forms[words], passage, run):
                        form, last = self._forms[words], run[-1]
                        break
            if form and last >= passage.here:
                return form
            first = last + 1
        return None

    def _fits(self, form: Form, passage: "_Passage", run: Sequence[int]) -> bool:
        """Whether capitals, punctuation and neighbours show these words of the passage to be that form of the name."""
        first, last, name = run[0], run[-1], form.name
        breaks = [index for index in range(first + 1, last + 1) if not passage.is_joined(index)]
        if name.initials and not name.letters >= {passage.keys[i] for i in range(first, last) if i not in run}:
            return False
        if form.kind != Kind.INVERTED and breaks:
            return False
        if passage.words[last].islower() or (passage.words[first].islower() and not self._may_be_small(form)):
            rich = len(self._vocabulary.stems) >= _RICH_VOCABULARY
            return form.kind == Kind.FULL and rich
        if form.kind == Kind.FULL:
            return len(name.words) > 2 or len(name.words[0] + name.words[1]) > 2 or passage.stands_apart(first, last)
        if passage.is_capital(last + 1) and passage.is_joined(last + 1):
            return name.is_office
        if form.kind == Kind.SHORT:
            return True
        before = passage.before_initials(first, self._addresses)
        addressed = passage.is_addressed(before + 1, self._addresses)
        if form.kind == Kind.SURNAME:
            initials = set(passage.keys[before + 1 : first])
            return initials <= name.letters if addressed else name.opens_with_initial and initials == set(name.initials)
        if passage.is_capital(first - 1) and passage.is_joined(first) and not addressed:
            return False
        if breaks:
            return len(breaks) == 1 and passage.gaps[breaks[0]].strip() == ","
        return len(run) > 2 or passage.words[first].isupper() > passage.words[last].isupper()

    def _may_be_small(self, form: Form) -> bool:
        """Whether the first word needs no capital, as in `the member for Saltmarsh` and `Mr van Dijk`."""
        return form.name.is_office or form.kind == Kind.SURNAME

    def _is_namesake(self, form: Form, batch: Batch, document: int, token: int, codes: Ints) -> bool:
        """Whether a surname is somebody else's, because the document also has it after another given name."""
        if form.kind != Kind.SURNAME:
            return False
        tokens = batch.tokens
        title, text, end = tokens.indptr[2 * document : 2 * document + 3].tolist()
        same = title + np.flatnonzero(tokens.forms[title:end] == tokens.forms[token])
        for other in same[codes[tokens.forms[same - 1]] != _ADDRESS][:_TRIES].tolist():
            passage = _Passage(batch.segments[2 * document + (other >= text)], int(tokens.starts[other]))
            given = passage.before_initials(passage.here, self._addresses)
            is_name = passage.is_capital(given) and passage.keys[given] not in self._addresses
            if is_name and passage.is_joined(given + 1) and passage.keys[given][0] not in form.name.letters:
                return True
        return False


class _Passage:
    """The words around one place in a text. `gaps[i]` stands before `words[i]`, and `here` is the word at the place."""

    def __init__(self, text: bytes, at: int) -> None:
        before = WORD.split(text[max(at - _BYTES_BEFORE, 0) : at].decode(errors="ignore"))
        after = WORD.split(text[at : at + _BYTES_AFTER].decode(errors="ignore"))
        pieces = [*before[:-1], before[-1] + after[0], *after[1:]]
        self.here, self.gaps, self.words = len(before) // 2, pieces[::2], pieces[1::2]
        self.keys = list(map(key, self.words))

    def runs(self, first: int, openings: set[tuple[str, ...]]) -> Iterator[tuple[list[int], tuple[str, ...]]]:
        """The ever longer runs from this word on that open a name, without initials: their indices and their words."""
        run: list[int] = []
        words: tuple[str, ...] = ()
        for index in range(first, len(self.keys)):
            if (*words, self.keys[index]) in openings:
                run, words = [*run, index], (*words, self.keys[index])
                yield run, words
            elif not is_initial(self.keys[index]):
                return

    def is_capital(self, index: int) -> bool:
        return 0 <= index < len(self.words) and self.words[index][0].isupper()

    def is_joined(self, index: int) -> bool:
        """Whether the word could belong to the same name as the one before it."""
        gap = self.gaps[index]
        return gap == " " or bool(_JOINS.fullmatch(gap.removeprefix(".") if is_initial(self.keys[index - 1]) else gap))

    def is_addressed(self, index: int, addresses: frozenset[str]) -> bool:
        """Whether a form of address stands before the word. A short one may have a full stop."""
        if index < 1 or (address := self.keys[index - 1]) not in addresses:
            return False
        return self.is_joined(index) or (len(address) <= _LONGEST_ABBREVIATION and self.gaps[index].rstrip() == ".")

    def before_initials(self, index: int, addresses: frozenset[str]) -> int:
        """The word before this one, or -1. Initials are passed over, unless they are forms of address, as `M.` is."""
        index -= 1
        while (
            index >= 0 and is_initial(word := self.keys[index]) and word not in addresses and self.is_joined(index + 1)
        ):
            index -= 1
        return index

    def stands_apart(self, first: int, last: int) -> bool:
        """Whether the words have a gap or the text's end on either side. Two ideographs may be part of another word."""
        return first == 0 or last == len(self.words) - 1 or bool(self.gaps[first] or self.gaps[last + 1])


@compiled
def _uncoded(forms: Ints, codes: Ints) -> Ints:
    """The distinct forms that have no code yet. They are given `_OTHER` for now."""
    new, count = np.empty(min(len(forms), len(codes)), np.int32), 0
    for i in range(len(forms)):
        if codes[np.uint32(forms[i])] < 0:
            codes[forms[i]], new[count] = _OTHER, forms[i]
            count += 1
    return new[:count]


@compiled
def _places(forms: Ints, indptr: Ints, codes: Ints, anchors: Ints, size: int) -> Ints:
    """Where a name may start, as rows of segment, token, and a hash of the names' words from there on.

    `anchors` holds, in order, `first * size + second` for each pair of codes that opens a name.
    """
    places, count = np.empty((min(len(forms), len(indptr) * _MOST_PLACES), 3), np.int64), 0
    for segment in range(len(indptr) - 1):
        start, end, most = indptr[segment], indptr[segment + 1], count + _MOST_PLACES
        for i in range(start, end):
            code = codes[np.uint32(forms[np.uint64(i)])]
            if code < _FIRST_NAME_WORD:
                continue
            before, after = i - 1, i + 1
            while before >= start and codes[forms[before]] == _INITIAL:
                before -= 1
            while after < end and codes[forms[after]] == _INITIAL:
                after += 1
            addressed = before >= start and codes[forms[before]] == _ADDRESS
            following = codes[forms[after]] if after < end else _OTHER
            if (
                (following != _OTHER and _has(anchors, code * size + following))
                or (addressed and _has(anchors, _ADDRESS * size + code))
                or (anchors[0] < size and _has(anchors, _OTHER * size + code))
            ):
                words, j = 0, i
                while j < min(end, i + _HASHED_WORDS) and codes[forms[j]] != _OTHER:
                    words, j = words * _HASH_BASE + codes[forms[j]], j + 1
                places[count, 0], places[count, 1], places[count, 2] = segment, i, words
                count += 1
                if count == most:
                    break
    return places[:count]


@compiled
def _has(ordered: Ints, value: int) -> bool:
    place = np.searchsorted(ordered, value)
    return bool(place < len(ordered) and ordered[place] == value)
