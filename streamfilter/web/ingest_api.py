"""POST /v1/documents, /v1/interventions and /v1/score. A body is read exactly as a file would be."""

import mimetypes
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from starlette.datastructures import UploadFile
from starlette.types import Message

from streamfilter.documents.backfill import as_backfill
from streamfilter.errors import SettingsError
from streamfilter.events import Document, Intervention
from streamfilter.ingest import ReadOptions, Report, Upload, limits, read_documents, read_interventions
from streamfilter.ingest.document_index import DocumentIndex
from streamfilter.ingest.options import DateOrder, column_mapping
from streamfilter.ingest.publisher import Publisher
from streamfilter.web.access import require
from streamfilter.web.state import State

MAX_SCORED = 10_000
"""Documents in one request to /v1/score."""
IDS_LISTED = 1000
_BINARY = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": _BINARY}}
_SUFFIXES = {"text/markdown": ".md", "application/x-ndjson": ".jsonl"}

router = APIRouter(tags=["ingestion"])


@dataclass
class _Body:
    files: list[Upload]
    options: ReadOptions
    report: Report

    def documents(self, published: DocumentIndex | None = None) -> Iterator[Document]:
        return read_documents(self.files, self.report, self.options, published)

    def answer(self, **fields: Any) -> Response:
        """200 if nothing was refused, 207 if some of it was, and 422 if nothing could be used."""
        report = self.report
        counts = {"read": report.read, "skipped": report.skipped, "refused": report.refused}
        content = {**fields, **counts, "problems": [problem._asdict() for problem in report.problems]}
        content["notes"] = [{"note": note, "about": list(about)} for note, about in report.notes.items()]
        status = 200 if not report.refused else 207 if report.read else 422
        return Response(orjson.dumps(content), status, media_type="application/json")


def _limited(request: Request) -> Request:
    """The same request, refused as soon as it is known to be too large."""
    too_large = HTTPException(413, f"the body is over the limit of {limits.MAX_UPLOAD_BYTES // limits.MB} MB")
    declared, received = request.headers.get("content-length", ""), 0
    if declared.isdigit() and int(declared) > limits.MAX_UPLOAD_BYTES:
        raise too_large

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        if (received := received + len(message.get("body", b""))) > limits.MAX_UPLOAD_BYTES:
            raise too_large
        return message

    return Request(request.scope, receive)


async def _body(
    request: Request,
    state: State,
    name: Annotated[str | None, Query(max_length=255, description="The file's name, if the body is a file.")] = None,
    column: Annotated[list[str] | None, Query(description="FIELD=NAME: the column that holds a field.")] = None,
    dates: Annotated[DateOrder | None, Query(description="How to read 01/02/2024.")] = None,
    encoding: Annotated[str | None, Query(description="Of tables, text and JSON. By default UTF-8.")] = None,
) -> AsyncIterator[_Body]:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    request = _limited(request)
    try:
        options = ReadOptions(
            column_mapping(column or ()), dates, encoding, state.settings.ocr, state.settings.time_zone
        )
        if kind == "multipart/form-data":
            async with request.form() as form:
                parts = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
                if not parts:
                    raise HTTPException(422, "the form holds no file")
                yield _Body([Upload(part.filename or "upload", part.file) for part in parts], options, Report())
            return
        with tempfile.SpooledTemporaryFile(8 * limits.MB) as content:
            async for chunk in request.stream():
                content.write(chunk)
            if not content.tell():
                raise HTTPException(422, "the body is empty")
            content.seek(0)
            # Unless the sender says otherwise, what is not recognised is broken JSON, and not a text to route.
            suffix = _SUFFIXES.get(kind) or mimetypes.guess_extension(kind) or ".json"
            declared = "jsonl" if kind.endswith("json") and not name else None  # even if it is a proxy's error page
            yield _Body([Upload(name or f"upload{suffix}", content, declared)], options, Report())
    except SettingsError as error:
        raise HTTPException(422, str(error)) from None


async def _publisher(request: Request, state: State) -> Publisher:
    """The app's one publisher, which remembers how far it has read the interventions."""
    if not hasattr(request.app.state, "publisher"):
        request.app.state.publisher = Publisher(state.bus, state.originals, "api")
        state.stack.enter_context(request.app.state.publisher.documents_index.following_backfills())
    publisher: Publisher = request.app.state.publisher
    return publisher


def _route(role: Literal["ingest", "operator"], record: type[Document | Intervention]) -> dict[str, Any]:
    schema = record.model_json_schema()
    content = {
        "application/json": {"schema": {"oneOf": [schema, {"type": "array", "items": schema}]}},
        "application/octet-stream": {"schema": _BINARY},
        "multipart/form-data": {"schema": _FORM},
    }
    meanings = {207: "Some of it was refused.", 413: "Too large.", 422: "All of it was refused.", 503: "Try again."}
    return {
        "dependencies": [Depends(require(role))],
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": {status: {"description": meaning} for status, meaning in meanings.items()},
    }


Body = Annotated[_Body, Depends(_body)]
Publishing = Annotated[Publisher, Depends(_publisher)]


@router.post("/v1/documents", **_route("ingest", Document))
def post_documents(
    body: Body,
    publisher: Publishing,
    backfill: Annotated[bool, Query(description="An archive: alert nobody, and let live documents go first.")] = False,
) -> Response:
    """Publish one document, a batch or files. The answer comes once the bus has them."""
    ids: list[str] = []

    def noted(document: Document) -> Document:
        if len(ids) < IDS_LISTED:
            ids.append(document.id)
        return document

    documents = body.documents(publisher.documents_index)
    documents = publisher.within_limit(as_backfill(documents) if backfill else documents, body.report)
    published = publisher.documents(map(noted, documents)).published
    publisher.refusals(body.report)
    return body.answer(published=published, ids=ids)


@router.post("/v1/interventions", **_route("ingest", Intervention))
def post_interventions(body: Body, publisher: Publishing, state: State) -> Response:
    """Publish one speech, a batch or transcripts. A corrected sitting replaces the old one."""
    speeches = read_interventions(body.files, body.report, body.options, publisher.sitting_index)
    return body.answer(**asdict(publisher.interventions(speeches, body.report, state.directory.erased)))


@router.post("/v1/score", **_route("operator", Document))
def post_score(body: Body, state: State) -> Response:
    """The notifications that these documents would cause now. Nothing is published."""
    if len(documents := list(islice(body.documents(), MAX_SCORED + 1))) > MAX_SCORED:
        raise HTTPException(413, f"one request may score {MAX_SCORED:,} documents")
    with state.router() as routing:
        events = [event for routed in routing.stream(documents) for event in routed.notifications.values()]
    return body.answer(notifications=list(map(orjson.Fragment, events)))
