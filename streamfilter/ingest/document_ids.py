"""Deciding whether a document is a new version of a known one, or another that must not take its id.

A reader proposes an id, and says in the row's `id_kind` what it was made from. Sources reuse such ids, and a correction
can change them, so the proposal is checked against this command's documents and the published ones.
"""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Literal

from streamfilter.events import Document
from streamfilter.ingest.context import Fields
from streamfilter.ingest.known_documents import Known, KnownDocuments, Version, base_of
from streamfilter.ingest.likeness import overlap, phrases_of, same_title, words_of
from streamfilter.ingest.report import Report
from streamfilter.ingest.speech_ids import RENAMED, SERIAL
from streamfilter.ingest.spool import Spool
from streamfilter.ingest.strings import digest

IdKind = Literal["file", "bill", "recurring", "work", "feed", "row", "content", "stated"]
"""A file's name and heading, of three sorts; an Akoma Ntoso URI; a guid or Message-ID; a table's id; a hash; JSON's."""
_FILES = ("file", "bill", "recurring")
# The overlap of two texts from which they count as versions of one document.
_REWRITTEN, _AMENDED, _CORRECTED = 0.25, 0.45, 0.8
_FEW_WORDS = 12
"""Below this an overlap says little, and the same words may stand under many titles."""
_MOST_REMEMBERED = 200_000
"""Documents of one command whose ids are hashes of their content. Those cannot clash, so forgetting loses nothing."""


class _Content:
    """A document, with what is compared of it worked out at most once."""

    def __init__(self, document: Document, characters: int | None = None) -> None:
        self.document, self._characters = document, characters

    @cached_property
    def body(self) -> str:
        """The text without its title."""
        text, title = (self.document.text or "")[: self._characters], self.document.title or ""
        return text.replace(title, "", 1) if title in text[:2000] else text

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.body)

    @cached_property
    def heading(self) -> list[str]:
        return words_of(self.document.title or "")

    @cached_property
    def phrases(self) -> frozenset[int]:
        return phrases_of(self.words)


class DocumentIds:
    """Gives a document the id of the one that it amends, and otherwise an id that no other has."""

    def __init__(self, report: Report, spool: Spool, published: Callable[[], KnownDocuments]) -> None:
        self._report, self._spool, self._published, self._read = report, spool, published, KnownDocuments()
        self._load = lru_cache(maxsize=128)(_load)

    def settle(self, document: Document, row: Fields, place: str, released_text: Callable[[], str | None]) -> Document:
        """The document under its final id. `released_text` gives what release 0.1.0 read from its file."""
        kind: IdKind | None = row.get("id_kind")
        if not kind or not _needs_checking(document, kind):
            return document
        published = self._published()
        if row.get("released_id") and (old := published.get(row["released_id"])) and old.title == document.title:
            document = document.model_copy(update={"id": old.id})
        new, text = _Content(document), document.text or ""
        candidates = self._candidates(document.id, text or document.title or "", kind)
        same = next((old for old in candidates if self._is_version(new, old, kind, row, place)), None)
        pinned = same and self._unchanged(new, same, any_title=kind in _FILES)
        # A better reading of an unchanged file is no news to those who have it.
        earlier = any(not old.place for old in candidates) and not (same and same.checksum == hash(text))
        released_text = row.get("released_text", released_text)
        if (
            kind in (*_FILES, "work", "feed")
            and earlier
            and not pinned
            and (as_released := released_text()) is not None
        ):
            same, pinned = self._as_released(document, as_released, kind, row) or (same, None)
            if not same and kind in _FILES:
                same = self._amended_since_release(document, as_released, kind, row, place)
        identifier = same.id if same else document.id
        if not same and (identifier in self._read.by_id or published.get(identifier)):
            marks = (document.language,) if kind == "work" else (document.url, document.title, document.date, text)
            identifier = f"{document.id[:490]}~{digest(*marks)}"
            self._report.note(RENAMED, identifier)
        elif same and kind in _FILES and not pinned and same.checksum != hash(text):
            self._report.note("taken as a new version of the document with this id", f"{place} ({identifier})")
        if identifier != document.id or pinned:
            pinned = document.same_version_as or pinned
            document = document.model_copy(update={"id": identifier, "same_version_as": pinned})
        if kind != "content" or len(self._read.by_id) < _MOST_REMEMBERED:
            self._read.add(document, partial(self._reload, self._spool.write([("", vars(document))])), place)
        return document

    def _candidates(self, identifier: str, text: str, kind: IdKind) -> list[Known]:
        found = self._read.candidates(identifier, text, by_name=kind in _FILES)
        published = self._published().candidates(identifier, text, by_name=kind in _FILES)
        found += [old for old in published if old.id not in self._read.by_id]
        return sorted(found, key=lambda old: (old.checksum != hash(text), base_of(old.id) != identifier))

    def _reload(self, span: range) -> Version:
        return Version(Document.model_construct(**next(self._spool.read(span))[1]))

    def _is_version(self, new: _Content, known: Known, kind: IdKind, row: Fields, place: str) -> bool:
        document, same_id = new.document, base_of(known.id) == new.document.id
        same_text, same_day = known.checksum == hash(document.text or ""), known.date == document.date
        if same_id and _identical(document, known) and kind != "work":
            return True
        if kind in _FILES and same_text and (same_id or same_day or not (known.date and document.date)):
            return True
        corrected = bool(row.get("corrected")) and kind != "recurring"
        titled = same_title(document.title, known.title)
        if not same_id and not (corrected or (titled and (same_day or kind == "bill"))):
            return False
        if not (loaded := self._load(known.load)):
            return same_id  # it has expired
        version, old = loaded
        if kind == "work":
            return _same_language(document.language, old.document.language)
        new = new if version.whole else _Content(document, len(old.document.text or ""))
        shared = overlap(new.phrases, old.phrases)
        if kind not in _FILES:
            return _same_record(new, old, shared, kind, same_id, same_file=known.place == place)
        if not same_id:
            # With no text below them, one letter in a title may be all that tells two notices apart.
            unchanged = new.words == old.words and (bool(new.words) or new.heading == old.heading)
            return shared >= _CORRECTED if corrected else unchanged
        if old.words and new.words[: len(old.words) - 1] == old.words[:-1] and len(old.words) > _FEW_WORDS:
            return True  # it was read while it was still being written
        elsewhere = known.place is not None and known.place.rpartition("/")[0] != place.rpartition("/")[0]
        if row.get("corrected") or kind == "bill":
            return shared >= _REWRITTEN or (len(new.words) < _FEW_WORDS and (row.get("corrected") or not elsewhere))
        return shared >= (_CORRECTED if elsewhere else _AMENDED)

    def _unchanged(self, new: _Content, known: Known, *, any_title: bool = False) -> str | None:
        """The fingerprint that members already have, if the new one would differ only by a misprint in the title.

        With `any_title`, the same text under another title is no news either: a file's title is only our reading.
        """
        from streamfilter.text.fingerprint import exact_fingerprint, fingerprint

        document, routed = new.document, self._published().routed.get(known.id)
        # Most of what is sent again has not changed, and is then not fetched from the bus.
        loaded = (Version(document), new) if _identical(document, known) else self._load(known.load)
        if not loaded:
            return None
        version, old = loaded
        own = fingerprint(*_bytes(document.title, document.text))
        # Tried under the old title, the new text must give the old fingerprint. That needs only a routing.
        title, old_title = document.title or "", old.document.title or ""
        texts = [document.text]
        if document.text and title and title in document.text[:2000]:
            texts.append(document.text.replace(title, old_title, 1))
        from_text = new.body != (document.text or "") and old.body != (old.document.text or "")
        if not (same_title(title, old_title) or ((from_text or any_title) and known.checksum == hash(document.text))):
            return None
        found: str | None
        if version.whole:
            before = _bytes(old_title, old.document.text)
            if fingerprint(*before) not in (fingerprint(*_bytes(old_title, text)) for text in texts):
                return None
            found = known.same_version_as or (routed if routed == exact_fingerprint(*before) else fingerprint(*before))
        else:
            tried = [make(*_bytes(old_title, text)) for text in texts for make in (fingerprint, exact_fingerprint)]
            found = routed if routed in tried else None
        return found if found != own else None

    def _as_released(self, document: Document, text: str, kind: IdKind, row: Fields) -> tuple[Known, str | None] | None:
        """The published document whose text release 0.1.0 read from this file or an earlier print of it."""
        from streamfilter.text.fingerprint import exact_fingerprint, fingerprint

        routed = self._published().routed
        candidates = [old for old in self._candidates(document.id, text, kind) if not old.reading and not old.place]
        for known in candidates:
            if known.checksum == hash(text) or routed.get(known.id) == exact_fingerprint(*_bytes(known.title, text)):
                released = _Content(document.model_copy(update={"title": known.title, "text": text}))
                return known, self._unchanged(released, known) or fingerprint(*_bytes(known.title, text))
        if kind == "bill" or row.get("corrected"):
            opening, phrases = " ".join(words_of(text[:1000])), phrases_of(words_of(text))
            for known in candidates:  # its title was then taken from a running header or a letterhead
                heading = " ".join(words_of(known.title or ""))
                if heading in opening and (loaded := self._load(known.load)) and known.title != document.title:
                    named = " ".join(words_of(document.title or "")) in " ".join(loaded[1].words[:200])
                    if named and overlap(phrases, loaded[1].phrases) >= _CORRECTED:
                        return known, None
        return None

    def _amended_since_release(
        self, document: Document, text: str, kind: IdKind, row: Fields, place: str
    ) -> Known | None:
        """The published document that this one amends, where only a better reading makes their ids differ."""
        id_of = row["id_of"]
        for known in self._candidates(document.id, text, kind):
            if not known.place and (loaded := self._load(known.load)):
                old_id = base_of(known.id)
                # Either it is still as that release read it, or it has been read again under its old id.
                alike = id_of(text, known.title) == old_id or id_of(loaded[0].document.text, known.title) == document.id
                renamed = _Content(document.model_copy(update={"id": old_id}))
                if alike and self._is_version(renamed, known, kind, row, place):
                    return known
        return None


def _identical(document: Document, known: Known) -> bool:
    return (document.title, document.date, hash(document.text or "")) == (known.title, known.date, known.checksum)


def _load(load: Callable[[], Version | None]) -> tuple[Version, _Content] | None:
    return (version, _Content(version.document)) if (version := load()) else None


def _needs_checking(document: Document, kind: IdKind) -> bool:
    """An id that the sender chose is kept, unless it is only a count."""
    if kind == "stated":
        return bool(document.date and document.id.isdigit() and SERIAL.fullmatch(document.id))
    return kind != "row" or bool(SERIAL.fullmatch(document.id))


def _same_record(new: _Content, old: _Content, shared: float, kind: IdKind, same_id: bool, *, same_file: bool) -> bool:
    """Whether a feed's item or a table's row is a version of another."""
    one, other = new.document, old.document
    titled = same_title(one.title, other.title)
    links = sorted(filter(None, (one.url, other.url)), key=len)  # one may have been made absolute
    placed = links[1].endswith(links[0]) if len(links) == 2 else one.date == other.date
    if not same_id:
        telling = not same_file and (len(links) == 2 or len(new.words) >= _FEW_WORDS)
        return placed and new.words == old.words and (telling or new.heading == old.heading)
    if kind == "content":
        return True
    worded = shared >= _AMENDED if new.words and old.words else titled
    titled = titled if one.title or other.title else worded
    return placed + titled + worded >= (1 if kind == "stated" else 2)


def _same_language(one: str | None, other: str | None) -> bool:
    return not one or not other or re.split("[-_]", one.lower())[0] == re.split("[-_]", other.lower())[0]


def _bytes(title: str | None, text: str | None) -> tuple[bytes, bytes]:
    return (title or "").encode(), (text or "").encode()
