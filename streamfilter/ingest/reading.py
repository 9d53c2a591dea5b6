"""Reading documents, interventions and rosters from files. What is not a valid record goes into the report."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from streamfilter.errors import describe
from streamfilter.events import MAX_RECORD_BYTES, Document, Intervention, Record, RosterEntry
from streamfilter.events.inputs import FileDocument, LabelledDocument
from streamfilter.ingest.columns import check_mapping
from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.debates import debates
from streamfilter.ingest.document_ids import DocumentIds
from streamfilter.ingest.formats import format_of
from streamfilter.ingest.known_documents import KnownDocuments
from streamfilter.ingest.limits import MAX_FILE_BYTES, MB, read_whole
from streamfilter.ingest.namesakes import Namesakes
from streamfilter.ingest.options import ReadOptions
from streamfilter.ingest.report import ListOfPersons, Report, Skip, WrongKindOfFile
from streamfilter.ingest.revisions import SittingVersions
from streamfilter.ingest.sources import Input, Source, place_of, reporting_errors, sources
from streamfilter.ingest.speech_ids import SerialSpeeches, SpeechIds
from streamfilter.ingest.spool import Spool

if TYPE_CHECKING:
    from streamfilter.ingest.document_index import DocumentIndex
    from streamfilter.ingest.sitting_index import SittingIndex

R = TypeVar("R", bound=Record)
_SURELY_SMALL = MAX_RECORD_BYTES // 8


def read_documents(
    paths: Iterable[Input], report: Report, options: ReadOptions | None = None, published: "DocumentIndex | None" = None
) -> Iterator[Document]:
    """The documents in these files. A transcript gives one for each debate.

    Versions of one document get one id, and no other gets it, among these files and against what is `published`.
    With `published`, a document that had a file of its own carries that file.
    """
    context = _context(Document, report, options)
    with Spool() as spool:
        known = cache(published.catch_up if published else KnownDocuments)
        ids = DocumentIds(report, spool, known)
        for source in sources(paths, report):
            with reporting_errors(report, source.place, source.named):
                module = format_of(source, context)
                if published and source.format == "email":
                    _check_not_released(source, known())
                content = _own_file(module, source) if published else None
                released = _released_text(module, content, context)
                if hasattr(module, "transcript") and not hasattr(module, "documents"):
                    rows = debates(module.transcript(source, context))
                else:
                    rows = _rows(module, "documents", source, context)
                settle = partial(ids.settle, place=source.place, released_text=released)
                for document in _validated(Document, _unless_empty(rows, report), source.place, report, settle):
                    yield FileDocument.of(document, source.name.name, content) if content else document


def _check_not_released(source: Source, published: KnownDocuments) -> None:
    from streamfilter.ingest.released_text import was_read_as_text

    if was_read_as_text(source, published):
        raise Skip("release 0.1.0 published this email's own text")


def _own_file(module: ModuleType, source: Source) -> bytes | None:
    """The content of a file that makes one document. The source can still be read afterwards."""
    name = module.__name__.rpartition(".")[2]
    if name not in ("pdf", "docx", "odt", "html", "text", "akoma_ntoso") or (
        name == "akoma_ntoso" and module.is_debate(source)
    ):
        return None
    source.stream = io.BytesIO(content := read_whole(source.stream, MAX_FILE_BYTES))
    return content


def _released_text(module: ModuleType, content: bytes | None, context: Context) -> Callable[[], str | None]:
    """A way to read a file again as release 0.1.0 read it."""
    name = module.__name__.rpartition(".")[2]
    if content is None or name == "text":
        return lambda: None
    from streamfilter.ingest.released_text import released_text

    return partial(released_text, name, content, context.options.encoding)


def read_labelled(paths: Iterable[Input], report: Report, options: ReadOptions) -> Iterator[LabelledDocument]:
    """The documents in these tables and JSON files, each with the members to whom it is relevant."""
    context = _context(LabelledDocument, report, options)
    for source in sources(paths, report):
        with reporting_errors(report, source.place, source.named):
            rows = _rows(format_of(source, context), "documents", source, context)
            yield from _validated(LabelledDocument, _unless_empty(rows, report), source.place, report)


def read_interventions(
    paths: Iterable[Input], report: Report, options: ReadOptions | None = None, published: "SittingIndex | None" = None
) -> Iterator[Intervention]:
    """The speeches in these files. Of several versions of a sitting, only the newest is given.

    Different speeches get different ids, among these files and against what is `published`.
    """
    context = _context(Intervention, report, options)
    ids = SpeechIds(report, SerialSpeeches)
    if published:
        current = cache(published.catch_up)  # the topic is read only if a file needs it
        ids = SpeechIds(report, lambda: current().serials)
        context.namesakes = Namesakes(lambda: [(*seat, day) for seat, day in current().seats.items()])

    with Spool() as spool:
        versions = SittingVersions(spool, context)
        for source in sources(paths, report):
            with reporting_errors(report, source.place, source.named):
                module = format_of(source, context)
                if hasattr(module, "transcript"):
                    versions.add_transcript(_unless_empty(module.transcript(source, context), report), source)
                else:
                    rows = _unless_empty(_rows(module, "interventions", source, context), report)
                    rows = versions.add_records(rows, source)
                    yield from _validated(Intervention, rows, source.place, report, ids.settle)
        for place, rows in versions.newest():
            yield from _validated(Intervention, rows, place, report, ids.settle)


def read_roster(paths: Iterable[Input], report: Report, options: ReadOptions | None = None) -> Iterator[RosterEntry]:
    """The people in these lists of persons, tables and JSON files."""
    context = _context(RosterEntry, report, options)
    for source in sources(paths, report):
        # The people in a list of persons come last, once every list has been seen.
        with reporting_errors(report, source.place, source.named), suppress(ListOfPersons):
            rows = _rows(format_of(source, context), "roster", source, context)
            yield from _validated(RosterEntry, _unless_empty(rows, report), source.place, report)
    for place, fields in context.people.entries(report):
        yield from _validated(RosterEntry, [("", fields)], place, report)


def _context(record: type[Record], report: Report, options: ReadOptions | None) -> Context:
    context = Context(record, report, options or ReadOptions())
    check_mapping(context)
    return context


def _rows(module: ModuleType, kind: str, source: Source, context: Context) -> Iterator[Row]:
    if not hasattr(module, kind):
        raise WrongKindOfFile(f"{module.DESCRIPTION} gives no {kind}")
    rows: Iterator[Row] = getattr(module, kind)(source, context)
    return rows


def _unless_empty(rows: Iterator[Row], report: Report) -> Iterator[Row]:
    """The rows, or a `Skip` if the file would otherwise leave no trace."""
    problems = report.skipped + report.refused
    if first := next(rows, None):
        return chain([first], rows)
    if report.skipped + report.refused == problems:
        raise Skip("it holds no records")
    return rows


def _validated(
    record: type[R], rows: Iterable[Row], place: str, report: Report, settle: Callable[[R, Fields], R] | None = None
) -> Iterator[R]:
    """The valid records. `settle` gives each its final id."""
    for location, fields in rows:
        try:
            valid = record.model_validate(fields)
        except ValidationError as error:
            report.refuse(place_of(place, location), describe(error))
            continue
        if len(getattr(valid, "text", None) or "") > _SURELY_SMALL and len(valid.dump()) > MAX_RECORD_BYTES:
            report.refuse(place_of(place, location), f"the record is over the limit of {MAX_RECORD_BYTES // MB} MB")
            continue
        report.read += 1
        yield settle(valid, fields) if settle else valid
