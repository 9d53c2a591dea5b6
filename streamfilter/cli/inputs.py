"""What every command that takes files shares: the flags, the progress bar, the summary and the exit status."""

import functools
import inspect
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO, TypeVar

import typer

from streamfilter.cli.options import flag, replace_parameter
from streamfilter.cli.terminal import plain, progress
from streamfilter.events import Document, Intervention, RosterEntry

if TYPE_CHECKING:
    from streamfilter.events.inputs import LabelledDocument
    from streamfilter.ingest import Problem, ReadOptions
    from streamfilter.ingest.document_index import DocumentIndex
    from streamfilter.ingest.sitting_index import SittingIndex

SOME_REFUSED = 3
"""The exit status when the command did its work, but without some of the input."""
_PLACES_SHOWN = 5
T = TypeVar("T")


class Kind(StrEnum):
    """What to take from the files."""

    documents = "documents"
    interventions = "interventions"


class _Dates(StrEnum):
    day_first = "day-first"
    month_first = "month-first"


_FILES = typer.Argument(metavar="FILE...", help="Files, folders or archives, or - for standard input.")
_PARAMETERS = (
    inspect.Parameter("files", inspect.Parameter.KEYWORD_ONLY, annotation=Annotated[list[str], _FILES]),
    flag("column", list[str], "The column that holds a field, as in text=Speech. Repeatable.", "FIELD=NAME"),
    flag("dates", _Dates, "How to read 01/02/2024, where the file does not show it."),
    flag("encoding", str, "The encoding of tables, text and JSON. [default: utf-8]", "NAME"),
    flag("ocr", str, "Tesseract's languages for scans, as in eng+spa, or off. [default: all installed]", "NAMES"),
    flag("problems", Path, "Write everything skipped or refused to this file, as JSON Lines.", "FILE"),
)


class InputFiles:
    """The files of one command. Each reader takes the command's files, or other `paths` under the same flags."""

    def __init__(self, files: list[str], options: "ReadOptions", log: TextIO | None = None) -> None:
        from streamfilter.ingest import Report

        self.files, self.options, self._log = files, options, log
        self.report = Report(on_problem=self._note)
        self._skipped: Counter[str] = Counter()
        self._places: defaultdict[str, list[str]] = defaultdict(list)

    def documents(
        self, paths: Iterable[str | Path] | None = None, published: "DocumentIndex | None" = None
    ) -> Iterator[Document]:
        from streamfilter.ingest import read_documents

        return self._with_bar(read_documents(paths or self.files, self.report, self._options_for(paths), published))

    def labelled(self, paths: Iterable[str | Path]) -> Iterator["LabelledDocument"]:
        from streamfilter.ingest.reading import read_labelled

        return self._with_bar(read_labelled(paths, self.report, self._options_for(paths)))

    def interventions(
        self, paths: Iterable[str | Path] | None = None, published: "SittingIndex | None" = None
    ) -> Iterator[Intervention]:
        from streamfilter.ingest import read_interventions

        return self._with_bar(read_interventions(paths or self.files, self.report, self.options, published))

    def roster(self, paths: Iterable[str | Path] | None = None) -> Iterator[RosterEntry]:

        from streamfilter.ingest import read_roster

        return self._with_bar(read_roster(paths or self.files, self.report, self._options_for(paths)))

    def summarise(self) -> None:
        """Print what was skipped, by reason, and the counts. Refusals were printed as they arose."""
        for reason, count in self._skipped.items():
            places = self._places[reason]
            more = f" and {count - len(places):,} more (--problems lists all)" if count > len(places) else ""
            print(plain(f"skipped {'; '.join(places)}{more}: {reason}"), file=sys.stderr)
        for decision, subjects in self.report.notes.items():
            shown = "; ".join(list(subjects)[:_PLACES_SHOWN]) + " and more" * (len(subjects) > _PLACES_SHOWN)
            print(plain(f"note: {decision}: {shown}"), file=sys.stderr)
        print(self.report.summary(), file=sys.stderr)

    def _options_for(self, paths: object) -> "ReadOptions":
        """--column describes the command's own files, not those given beside them."""
        return replace(self.options, columns={}) if paths else self.options

    def _with_bar(self, records: Iterator[T]) -> Iterator[T]:
        if not sys.stderr.isatty():
            yield from records
            return
        with progress("Reading") as update:
            self.report.on_progress = update
            yield from records

    def _note(self, problem: "Problem") -> None:
        if self._log:
            print(json.dumps(problem._asdict()), file=self._log)
        if problem.outcome == "refused":
            print(plain(f"refused {problem.place}: {problem.reason}"), file=sys.stderr)
            return
        self._skipped[problem.reason] += 1
        if self._skipped[problem.reason] <= _PLACES_SHOWN:
            self._places[problem.reason].append(problem.place)


def with_optional_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Like `with_inputs`, for a command that also works without a file."""
    return with_inputs(command, _PARAMETERS[0].replace(default=None))


def with_inputs(command: Callable[..., None], argument: inspect.Parameter = _PARAMETERS[0]) -> Callable[..., None]:
    """Give a command FILE... and the input flags, merged into its `inputs` parameter. Goes under `with_settings`."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from streamfilter.ingest.options import ReadOptions, column_mapping

        files, columns, dates, encoding, ocr, problems = (arguments.pop(parameter.name) for parameter in _PARAMETERS)
        settings = arguments.get("settings")
        ocr, zone = (ocr or settings.ocr, settings.time_zone) if settings else (ocr, "UTC")
        options = ReadOptions(column_mapping(columns or ()), dates and dates.value, encoding, ocr, zone)
        with ExitStack() as stack:
            inputs = InputFiles(
                files or [], options, problems and stack.enter_context(problems.open("w", encoding="utf-8"))
            )
            report = inputs.report
            try:
                command(inputs=inputs, **arguments)
            finally:
                if report.read or report.skipped or report.refused:
                    inputs.summarise()
        if report.refused:
            raise typer.Exit(SOME_REFUSED if report.read else 1)

    return replace_parameter(run, "inputs", [argument, *_PARAMETERS[1:]])
