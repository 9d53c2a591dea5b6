"""What the reading page shows of a document, for an office or for the desk."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Query
from markupsafe import Markup

from streamfilter.events import Document, Withdrawal
from streamfilter.events.base import Day
from streamfilter.inbox import archive, outcomes, withdrawals
from streamfilter.inbox.archive import Filters, Version
from streamfilter.inbox.notifications import MAX_ID, Item
from streamfilter.inbox.offices import Ids
from streamfilter.locales import N_
from streamfilter.web import excerpts
from streamfilter.web.changes import Changes, changes
from streamfilter.web.state import SiteState

Words = Annotated[str, Query(max_length=500, description="Words that must all occur.")]
Before = Annotated[int | None, Query(ge=-MAX_ID, le=MAX_ID, description="The `next` of the page before.")]
_Name = Annotated[str, Query(max_length=1000)]
_Day = Annotated[Day, Query(description="Of the document's date or, without one, its publication.")]


def _filters(date_from: _Day = None, date_to: _Day = None, tag: _Name = "", source: _Name = "") -> Filters:
    return Filters(date_from, date_to, tag.strip(), source)


Filtered = Annotated[Filters, Depends(_filters)]


@dataclass
class _View:
    """Which version and part of a document to show, counted from 1, and a search's words to mark."""

    version: Annotated[int | None, Query(ge=1)] = None
    part: Annotated[int | None, Query(ge=1)] = None
    q: Words = ""


View = Annotated[_View, Depends()]


class WithdrawnError(HTTPException):
    """An office asked for a withdrawn document. Only one that had it learns its title, and why."""

    def __init__(self, withdrawal: Withdrawal, title: str | None) -> None:
        super().__init__(410, N_("this document was withdrawn"))
        self.withdrawal, self.title = withdrawal, title


class Reading(NamedTuple):
    """One part of one version, ready for the page."""

    versions: list[Version]
    number: int
    document: Document
    paragraphs: list[Markup]
    part: int
    parts: int
    passage_part: int | None
    changes: Changes | None
    """Since the version before, if the reader may see one."""
    note: str | None
    q: str

    @property
    def version(self) -> Version:
        return self.versions[self.number - 1]


def readable(state: SiteState, ids: Ids, key: str) -> list[Version]:
    """The versions that an office, or with no `ids` the desk, may read. Raises `WithdrawnError` for an office."""
    found = archive.versions_of(state.database, ids, key)
    if ids and (withdrawal := archive.withdrawal_of(state.database, key)):
        title = withdrawals.title_had(state.database, ids, key)
        if found or title:
            raise WithdrawnError(withdrawal, title)
    return found


def chosen(versions: list[Version], number: int | None = None) -> Version:
    """The version with this number, or the latest. A document for others is not told from one that does not exist."""
    if not versions or (number or 0) > len(versions):
        raise HTTPException(404, N_("there is no such document"))
    return versions[(number or 0) - 1]


def read(state: SiteState, ids: Ids, versions: list[Version], view: _View, item: Item | None = None) -> Reading:
    """Prepare the page. With the office's item, its passage and words are marked."""
    version, number = chosen(versions, view.version), view.version or len(versions)
    document = archive.document_of(state.database, version)
    text = document.text or ""
    spans = excerpts.parts(text)
    passage = excerpts.locate(text, item.data.passage) if item and item.data.cause != "desk" else None
    passage_part = passage and sum(start <= passage[0] for start, _ in spans)
    matched = excerpts.first_match(text, view.q) if view.q and spans[1:] else 0
    part = min(view.part or sum(start <= matched for start, _ in spans), len(spans))
    lines = excerpts.paragraphs(text, spans[part - 1], passage, item.data.terms if item else (), view.q)
    changed = None
    if number > 1 and part == 1:
        earlier = archive.document_of(state.database, versions[number - 2])
        changed = changes(_whole(earlier), _whole(document))
    notes = outcomes.sent_by_hand(state.database, version.key, ids) if ids else {}
    note = next(filter(None, notes.values()), None)
    return Reading(versions, number, document, lines, part, len(spans), passage_part, changed, note, view.q)


def _whole(document: Document) -> str:
    title, text = document.title or "", document.text or ""
    return text if title in text[: len(title) + 2000] else f"{title}\n{text}"
