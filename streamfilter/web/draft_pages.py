"""The desk's pages for adding a document: upload or paste it, check what was read, then publish it."""

from collections.abc import AsyncIterator
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from streamfilter.errors import RecordError
from streamfilter.events import Document
from streamfilter.inbox import archive, audit, drafts
from streamfilter.inbox.archive import document_key
from streamfilter.inbox.drafts import Draft
from streamfilter.ingest import ReadOptions, Report, Upload, limits, read_documents
from streamfilter.ingest.strings import digest, slug
from streamfilter.locales import N_
from streamfilter.web import desk_actions, excerpts
from streamfilter.web.access import AtDesk
from streamfilter.web.actions import Number
from streamfilter.web.form_errors import in_words
from streamfilter.web.ingest_api import Publishing
from streamfilter.web.pages import Text, address, page_router, redirect, render
from streamfilter.web.state import SiteState, State

router = page_router()
uploads = APIRouter(include_in_schema=False, max_body_size=limits.MAX_MARKUP_BYTES)
MAX_DRAFTS = 50
"""From one upload. More are for a watched folder or `publish`."""


async def _files(request: Request, visitor: AtDesk) -> AsyncIterator[list[Upload]]:
    """The form's files. It is read only once the visitor is known, which a declared parameter would not wait for."""
    async with request.form() as form:
        parts = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
        yield [Upload(part.filename, part.file) for part in parts if part.filename]


@router.get("/desk/add")
def show_form(request: Request, state: State, visitor: AtDesk) -> Response:
    return _form(request, state)


@uploads.post("/desk/upload")
def upload(
    request: Request, state: State, files: Annotated[list[Upload], Depends(_files)], publisher: Publishing
) -> Response:
    if not files:
        return _form(request, state, problem=N_("choose a file first"))
    report, options = Report(), ReadOptions(ocr=state.settings.ocr, time_zone=state.settings.time_zone)
    found = list(islice(read_documents(files, report, options, publisher.documents_index), MAX_DRAFTS + 1))
    if len(found) > MAX_DRAFTS:
        return _form(
            request, state, problem=N_("one upload may hold %(num)s documents, and this has more", num=MAX_DRAFTS)
        )
    numbers = [drafts.add(state.database, document) for document in found]
    if report.problems:
        return _form(request, state, report=report)
    return redirect(f"/desk/drafts/{numbers[0]}" if len(numbers) == 1 else "/desk/add")


@router.post("/desk/add")
def paste(request: Request, state: State, visitor: AtDesk, title: Text = "", text: Text = "") -> Response:
    title, text = title.strip(), text.replace("\r\n", "\n").strip()
    try:
        document = Document(id=f"{slug(title)[:80] or 'pasted'}-{digest(title, text)}", title=title or None, text=text)
    except ValidationError as error:
        return _form(request, state, problem=in_words(error.errors()), title=title, text=text)
    return redirect(f"/desk/drafts/{drafts.add(state.database, document)}")


@router.get("/desk/drafts/{number}")
def show_draft(request: Request, state: State, visitor: AtDesk, number: Number) -> Response:
    return _check(request, state, _draft(state, number))


@router.post("/desk/drafts/{number}")
def change_draft(
    request: Request,
    state: State,
    visitor: AtDesk,
    publisher: Publishing,
    number: Number,
    action: Annotated[Literal["check", "publish", "discard"], Form()],
    title: Text = "",
    date: Text = "",
    tags: Text = "",
) -> Response:
    database, draft = state.database, _draft(state, number)
    if action == "discard":
        drafts.remove(database, number)
        return redirect("/desk/add")
    corrected = {
        "title": title.strip() or None,
        "date": date,
        "tags": [*filter(None, map(str.strip, tags.splitlines()))],
    }
    try:
        draft = draft._replace(document=Document.model_validate(vars(draft.document) | corrected))
        drafts.change(database, number, draft.document)
        if action == "check":
            return redirect(f"/desk/drafts/{number}")
        if archive.withdrawal_of(database, document_key(draft.document.id)):
            raise RecordError(N_("this is a version of a withdrawn document: reinstate that first"))
        fitting = publisher.within_limit([drafts.with_file(database, draft)], report := Report())
        if not publisher.for_source("desk").documents(fitting).published:
            raise RecordError(report.problems[0].reason)
    except ValidationError as error:
        return _check(request, state, draft, in_words(error.errors()))
    except RecordError as error:
        return _check(request, state, draft, str(error))
    audit.record(database, visitor.actor, "publish", draft.document.id)
    drafts.remove(database, number)
    return redirect(address("/desk/add" if drafts.titles(database) else "/desk", published=1))


def _draft(state: SiteState, number: int) -> Draft:
    if (draft := drafts.get(state.database, number)) is None:
        raise HTTPException(404, N_("this draft has been published or discarded"))
    return draft


def _form(
    request: Request,
    state: SiteState,
    problem: str | None = None,
    report: Report | None = None,
    title: str = "",
    text: str = "",
) -> Response:
    status = 422 if problem or (report and not report.read) else 200
    values = {"problem": problem, "left_out": report.problems[:20] if report else [], "title": title, "text": text}
    megabytes = limits.MAX_MARKUP_BYTES // limits.MB
    return render(request, "desk/add.html", status, drafts=drafts.titles(state.database), limit=megabytes, **values)


def _check(request: Request, state: SiteState, draft: Draft, problem: str | None = None) -> Response:
    document, routed = draft.document, state.routed_publicly(draft.document)
    text, key = document.text or "", document_key(document.id)
    spans = excerpts.parts(text)
    return render(
        request,
        "desk/draft.html",
        422 if problem else 200,
        problem=problem,
        draft=draft,
        reach=len(routed.notifications) if routed else None,
        reason=routed.reason if routed else None,
        nearest=state.nearest([document], 8)[0],
        people=desk_actions.people(state),
        amends=archive.summary(state.database, key),
        paragraphs=excerpts.paragraphs(text, spans[0], None, (), ""),
        cut=len(spans) > 1,
    )
