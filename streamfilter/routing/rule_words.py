"""Picks out of a batch the words that rules ask about, with each one's place and sentence.

The model's terms will not do, since they have lost capitals, endings and stop words. So each distinct chunk of text
is compared with the rules' words once, and a compiled loop does the rest.
"""

import re
from array import array
from collections.abc import Iterable, Sequence
from copy import copy
from threading import Lock
from typing import NamedTuple, Self

import numpy as np

from streamfilter.arrays import Ints, compiled
from streamfilter.text import Analysis, fold
from streamfilter.text.abbreviations import INITIAL, SENTENCE_MARKS, is_abbreviation
from streamfilter.text.analysis import stop_words, words, words_by_piece
from streamfilter.text.lexicon import ChunkIds
from streamfilter.text.word_patterns import WordPattern, WordPatterns

# A chunk is a sequence of items. An item holds these flags, and above them the class of its word.
_WORD, _TERM, _ABBREVIATION, _SENTENCE_END = 1, 2, 4, 8
_FLAG_BITS = 4
# How a chunk may be part of a dotted acronym.
_ENDS_IN_INITIAL, _STARTS_WITH_INITIAL = 1, 2

_EMPTY, _UNKNOWN = 0, -1
"""The entries of a chunk that has no items, and of one that has not been read yet."""
_SPACE, _DOT, _NEWLINE = b" .\n"
_ENDS_SENTENCE = np.array([byte in b".!?;|" for byte in range(256)])
"""The ASCII ones of `SENTENCE_MARKS`, which stand between chunks. The others are within chunks."""
_IS_ALPHANUMERIC = np.array([chr(byte).isalnum() and byte < 128 for byte in range(256)])
_BETWEEN_MARKS = re.compile(f"([{SENTENCE_MARKS}])|[^{SENTENCE_MARKS}]+")
_FIRST_INITIAL, _LAST_INITIAL = re.compile(rf"{INITIAL}(?![^\W_])"), re.compile(rf"(?<![^\W_]){INITIAL}$")
_SHORT_CHUNK = 128
_MOST_ACRONYMS = 50_000
"""How many distinct dotted acronyms are remembered."""
_LEARNT = (
    *("_classes", "_first_pattern", "_class_patterns", "_by_id", "_acronyms"),
    *("_wanted", "_first_item", "_items", "_initials", "_first_cue", "_cues"),
)
"""The tables that a reader fills as it reads."""


class RuleWords(NamedTuple):
    """The words of a batch that meet some pattern, in order."""

    classes: Ints
    """Words that meet the same patterns have the same class."""
    places: Ints
    """How many words of the batch come before each."""
    terms_before: Ints
    """The same without stop words."""
    terms_after: Ints
    """One more, unless it is a stop word itself."""
    sentences: Ints
    """Rises by one at the end of a sentence, and by two at the end of a text."""
    starts: Ints
    """The byte at which its chunk starts in its text."""
    indptr: Ints
    """Each text's first word."""
    lengths: Ints
    """Each text's number of words that are not stop words."""
    first_pattern: Ints
    """Class `c` meets `patterns` from `first_pattern[c]` up to the next class's."""
    patterns: Ints


class RuleWordReader:
    """Finds one language's patterns in texts. Threads may share it."""

    def __init__(self, patterns: Iterable[WordPattern], analysis: Analysis, language: int) -> None:
        code = analysis.languages[language]
        self._patterns, self._code, self._language = WordPatterns(patterns, code), code, language
        self._stop_words, self._lock = stop_words(code), Lock()
        self._classes: dict[tuple[int, ...], int] = {(): 0}
        self._first_pattern, self._class_patterns = array("i", [0, 0]), array("i")
        self._forget(None)

    def extended(self, patterns: Iterable[WordPattern]) -> Self:
        """A reader for further patterns too. It has to learn again only the chunks that might meet those."""
        with self._lock:
            other = copy(self)
            vars(other).update({name: copy(getattr(self, name)) for name in _LEARNT})
        other._lock, other._patterns = Lock(), WordPatterns(patterns, self._code, self._patterns)
        if other._patterns.cues is None or len(other._wanted) > 2 * len(other._by_id) + _MOST_ACRONYMS:
            other._forget(None)  # the second case sheds the entries that were replaced
            return other
        cued = np.isin(np.array(other._cues), list(map(hash, other._patterns.cues)))
        stale = np.searchsorted(np.array(other._first_cue), np.flatnonzero(cued), "right") - 1
        other._by_id[np.isin(other._by_id, stale)] = _UNKNOWN
        other._acronyms.clear()
        return other

    def read(self, texts: Sequence[bytes], chunks: ChunkIds) -> RuleWords:
        """Texts in other languages come out empty."""
        data = b" ".join([*texts, b""])
        ids = chunks.ids
        if (chunks.languages != self._language).any():
            ids = np.where(np.repeat(chunks.languages == self._language, np.diff(chunks.indptr)), ids, -1)
        with self._lock:
            if chunks.numbering is not self._numbering or len(self._acronyms) > _MOST_ACRONYMS:
                self._forget(chunks.numbering)
            entries = self._entries_of(ids, data, chunks.edges)
            self._join_initials(entries, data, chunks.edges)
            tables = [np.frombuffer(table, np.int32) for table in (self._first_item, self._items, self._wanted)]
            octets = np.frombuffer(data, np.uint8)
            found, indptr, lengths = _pick(octets, chunks.edges, chunks.indptr, chunks.offsets, entries, *tables)
            del tables  # an array cannot grow while a view of it lives
            classes = np.array(self._first_pattern, np.uint32), np.array(self._class_patterns, np.uint32)
        return RuleWords._make([*(column[: indptr[-1]] for column in found), indptr, lengths, *classes])

    def _forget(self, numbering: object) -> None:
        """Start again. Entry `e` has the items from `_first_item[e]` up to the next entry's."""
        self._numbering = numbering
        self._by_id = np.array([_EMPTY], np.int32)
        """Each chunk id's entry. The last is for the id -1."""
        self._acronyms: dict[str, int] = {}
        self._wanted = array("i", [0])
        """How many of each entry's words meet a pattern."""
        self._first_item, self._items, self._initials = array("i", [0, 0]), array("i", []), array("B", [0])
        self._first_cue, self._cues = array("i", [0, 0]), array("q")
        """The hashes of each entry's cues, by which `extended` finds it."""

    def _entries_of(self, ids: Ints, data: bytes, edges: Ints) -> Ints:
        if (short := int(ids.max(initial=0)) + 2 - len(self._by_id)) > 0:
            self._by_id = np.concatenate([self._by_id[:-1], np.full(short, _UNKNOWN, np.int32), self._by_id[-1:]])
        entries = self._by_id.take(ids)
        if len(unknown := np.flatnonzero(entries == _UNKNOWN)):
            new = unknown[np.unique(ids[unknown], return_index=True)[1]]
            starts, ends = edges[new].T.copy()
            learnt = (self._learn(data[start:end].decode()) for start, end in zip(starts.data, ends.data, strict=True))
            self._by_id[ids[new]] = np.fromiter(learnt, np.int32, len(new))
            entries[unknown] = self._by_id[ids[unknown]]
        return entries

    def _join_initials(self, entries: Ints, data: bytes, edges: Ints) -> None:
        """Give the first chunk of `U.K.` the entry of `UK`, and empty the others."""
        joined = _dotted(np.frombuffer(data, np.uint8), edges, entries, np.frombuffer(self._initials, np.uint8))
        for first, last in joined.tolist():
            text = data[edges[first, 0] : edges[last, 1]].decode().replace(".", "")
            if text not in self._acronyms:
                self._acronyms[text] = self._learn(text, _ABBREVIATION)
            entries[first], entries[first + 1 : last + 1] = self._acronyms[text], _EMPTY

    def _learn(self, chunk: str, flags: int = 0) -> int:
        """Make a new entry."""
        cues: set[str] = set()
        for part in _BETWEEN_MARKS.finditer(chunk):
            if part[1]:
                self._items.append(_SENTENCE_END)
                continue
            for piece in (words(part[0]),) if len(chunk) <= _SHORT_CHUNK else words_by_piece(part[0]):
                items = {word: self._item(word, cues) | flags for word in set(piece)}
                self._items.extend(map(items.__getitem__, piece))
        self._wanted.append(sum(item >> _FLAG_BITS > 0 for item in self._items[self._first_item[-1] :]))
        self._first_item.append(len(self._items))
        self._cues.extend(map(hash, cues))
        self._first_cue.append(len(self._cues))
        starts, ends = _FIRST_INITIAL.match(chunk), _LAST_INITIAL.search(chunk[-3:])
        self._initials.append(_STARTS_WITH_INITIAL * bool(starts) | _ENDS_IN_INITIAL * bool(ends))
        return len(self._initials) - 1

    def _item(self, word: str, cues: set[str]) -> int:
        met = self._patterns.matching(word, cues)
        if met not in self._classes:
            self._classes[met] = len(self._classes)
            self._class_patterns.extend(met)
            self._first_pattern.append(len(self._class_patterns))
        flags = _WORD | _TERM * (fold(word) not in self._stop_words) | _ABBREVIATION * is_abbreviation(word)
        return self._classes[met] << _FLAG_BITS | flags


@compiled
def _dotted(data: Ints, edges: Ints, entries: Ints, initials: Ints) -> Ints:
    """The first and last chunk of each run of initials that have only a dot between them."""
    runs, count = np.empty((len(entries) // 2, 2), np.int32), 0
    for i in range(np.uint64(1), np.uint64(len(entries))):
        before = i - np.uint64(1)
        if (
            data[edges[before, 1]] == _DOT
            and edges[i, 0] == edges[before, 1] + 1
            and initials[entries[before]] & _ENDS_IN_INITIAL
            and initials[entries[i]] & _STARTS_WITH_INITIAL
        ):
            if not count or runs[count - 1, 1] != before:
                runs[count, 0] = before
                count += 1
            runs[count - 1, 1] = i
    return runs[:count].copy()


@compiled
def _ends_sentence(data: Ints, start: np.int64, end: np.int64, after_abbreviation: bool) -> bool:
    """Whether these bytes between two chunks part sentences. A blank line does, and the dot in `3.5` does not."""
    newlines = 0
    for at in range(start, end):
        newlines += data[at] == _NEWLINE
        if data[at] == _DOT and at == start and (after_abbreviation or (end - at == 1 and _IS_ALPHANUMERIC[data[end]])):
            continue
        if _ENDS_SENTENCE[data[at]]:
            return True
    return newlines > 1


@compiled
def _pick(
    data: Ints, edges: Ints, indptr: Ints, offsets: Ints, entries: Ints, first_item: Ints, items: Ints, wanted: Ints
) -> tuple[Ints, Ints, Ints]:
    """The six columns of `RuleWords` as rows of one array, then `indptr` and `lengths`."""
    size = 0
    for entry in entries:
        size += wanted[np.uint32(entry)]
    found, count = np.empty((6, size + 1), np.int32), np.uint64(0)
    bounds, lengths = np.zeros(len(indptr), np.int64), np.zeros(len(indptr) - 1, np.int64)
    place = terms = sentence = 0
    for text in range(len(lengths)):
        sentence, last, end, lengths[text] = sentence + 2, 0, offsets[text], terms
        for i in range(np.uint64(indptr[text]), np.uint64(indptr[text + 1])):
            start, entry = np.int64(edges[i, 0]), np.uint32(entries[i])
            if start - end != 1 or data[np.uint64(end)] != _SPACE:
                sentence += _ends_sentence(data, end, start, last & _ABBREVIATION != 0)
            end = np.int64(edges[i, 1])
            for item in range(first_item[entry], first_item[entry + np.uint32(1)]):
                last = items[np.uint32(item)]
                # Overwritten next, unless the word meets a pattern. A branch would be mispredicted.
                found[0, count], found[1, count], found[2, count] = last >> _FLAG_BITS, place, terms
                place += last & _WORD
                terms += last & _TERM != 0
                sentence += last & _SENTENCE_END != 0
                found[3, count], found[4, count], found[5, count] = terms, sentence, start - offsets[text]
                count += np.uint64(last >> _FLAG_BITS > 0)
        bounds[text + 1], lengths[text] = count, terms - lengths[text]
    return found, bounds, lengths
