"""The pages that offices and the desk share: the search of all documents, the reading page, and original files."""

from itertools import chain
from typing import Annotated
from urllib.parse import quote

from fastapi import HTTPException, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from streamfilter.inbox import archive, outcomes, withdrawals
from streamfilter.inbox import notifications as inbox
from streamfilter.locales import N_
from streamfilter.web import reading
from streamfilter.web.access import Anyone, SignedIn
from streamfilter.web.pages import address, page_router, redirect, render
from streamfilter.web.reading import Before, Filtered, View, Words
from streamfilter.web.state import State

router = page_router()
Key = Annotated[str, Path(pattern="^[0-9a-f]+$")]
"""A document's `document_key`. Its id may be too long for an address, or hold slashes."""


@router.get("/documents")
def search_documents(
    request: Request, state: State, visitor: Anyone, filters: Filtered, q: Words = "", before: Before = None
) -> Response:
    found, following = archive.find(state.database, visitor.ids, *filters.conditions(), query=q, before=before)
    return render(
        request,
        "documents.html",
        found=found,
        following=following,
        before=before,
        q=q.strip(),
        filters=filters,
        sources=archive.sources(state.database),
        latest=address("/documents", q=q, **vars(filters)),
    )


@router.get("/documents/{key}")
def read_document(request: Request, state: State, visitor: Anyone, key: Key, view: View) -> Response:
    """The reading page. An office that was sent the document reads it under its notification."""
    database, versions = state.database, reading.readable(state, visitor.ids, key)
    if visitor.ids and (item := inbox.for_key(database, visitor.ids, key)):
        return redirect(address(f"/items/{item.id}", **vars(view)))
    values = {"reading": reading.read(state, visitor.ids, versions, view), "here": f"/documents/{key}"}
    if visitor.ids:
        return render(request, "document.html", 200, **values)
    return render(
        request,
        "desk/document.html",
        200,
        listed=archive.summary(database, key),
        withdrawal=archive.withdrawal_of(database, key),
        by_hand=len(outcomes.sent_by_hand(database, key)),
        **values,
    )


@router.get("/documents/{key}/original")
def download_original(
    state: State, visitor: Anyone, key: Key, version: Annotated[int | None, Query(ge=1)] = None
) -> Response:
    """The file that a version came as. It is always a download, so that uploaded HTML never runs as our page."""
    original = reading.chosen(reading.readable(state, visitor.ids, key), version).details.streamfilter_original
    if original is None:
        raise HTTPException(404, N_("this document did not come as a file"))
    try:
        content = state.originals.read(original.sha256)
        first = next(content, b"")
    except FileNotFoundError:
        raise HTTPException(404, N_("the original file is missing from the store: tell the operator")) from None
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(original.name, safe='')}"}
    return StreamingResponse(chain([first], content), headers=headers, media_type="application/octet-stream")


@router.get("/withdrawn")
def show_withdrawn(request: Request, state: State, visitor: SignedIn) -> Response:
    return render(request, "withdrawn.html", withdrawn=withdrawals.of_office(state.database, visitor.ids, limit=200))
