"""Tries an office's unsaved interests and rules on recent documents, for the preferences page and the API."""

import datetime as dt
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field

from streamfilter.errors import ModelError
from streamfilter.events import Preferences
from streamfilter.inbox.recent import Recent, recent_documents
from streamfilter.routing.rule_preview import Caution, Outcome, preview_rules
from streamfilter.routing.untrained import untrained
from streamfilter.web import actions
from streamfilter.web.access import Visitor
from streamfilter.web.state import SiteState

_EXAMPLES = 5


class Example(BaseModel):
    document_id: str
    title: str
    date: dt.date | None
    path: str = Field(description="Of the page on which the office can read it.")
    in_inbox: bool


class SyntaxProblem(BaseModel):
    """The fault is in the entry's `text[start:end]`."""

    message: str
    start: int
    end: int


class EntryPreview(BaseModel):
    """What one topic or rule would have done."""

    field: str = Field(description="The list of the preferences that it is in.")
    text: str
    error: SyntaxProblem | None
    cautions: list[Caution] = Field(description="With `no-words` or `contradiction` it can never match.")
    matches: int = Field(description="The documents that it would have sent or, if it mutes, held back.")
    in_inbox: int = Field(description="How many of those are in the office's inbox.")
    examples: list[Example] = Field(description="The latest few. For a mute, those in the inbox come first.")


class RulesPreview(BaseModel):
    documents: int = Field(description="How many recent documents were tried.")
    entries: list[EntryPreview]


def on_recent_documents(state: SiteState, visitor: Visitor, changes: dict[str, Any]) -> RulesPreview:
    """What the office's preferences would do with these changes. Nothing is stored."""
    chosen = actions.changed_preferences(state, visitor, changes)
    state.previews.take(visitor.ids[0])
    return _preview(state, chosen, recent_documents(state.database, visitor.ids))


def doubtful(state: SiteState, chosen: Preferences) -> list[EntryPreview]:
    """The entries whose text alone shows a fault."""
    return [entry for entry in _preview(state, chosen, []).entries if entry.error or entry.cautions]


def _preview(state: SiteState, chosen: Preferences, recent: list[Recent]) -> RulesPreview:
    model, entry = untrained(state.settings.language), state.directory.entry(chosen.mp_id)
    with suppress(ModelError):
        model = state.model()
    documents = [one.document for one in recent]
    outcomes = preview_rules(model.vocabulary, chosen, entry.interests if entry else (), documents)
    return RulesPreview(documents=len(recent), entries=[_entry(outcome, recent) for outcome in outcomes])


def _entry(outcome: Outcome, recent: list[Recent]) -> EntryPreview:
    met, error = [recent[row] for row in outcome.documents], outcome.error
    if outcome.field.startswith("mute"):
        met.sort(key=lambda one: not one.in_inbox)
    examples = [
        Example(
            document_id=document.id,
            title=" ".join((document.title or "").split()) or document.id,
            date=document.date,
            path=path,
            in_inbox=in_inbox,
        )
        for document, path, in_inbox in met[:_EXAMPLES]
    ]
    return EntryPreview(
        field=outcome.field,
        text=outcome.text,
        error=SyntaxProblem(message=error.problem, start=error.start, end=error.end) if error else None,
        cautions=outcome.cautions,
        matches=len(met),
        in_inbox=sum(one.in_inbox for one in met),
        examples=examples,
    )
