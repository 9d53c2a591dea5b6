"""The rows of a CSV file or a sheet, turned into records."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from streamfilter.errors import RecordError, needs_extra
from streamfilter.events import Document, Intervention
from streamfilter.ingest.columns import HEADER_WITHIN_ROWS, Columns, explain_missing, find_header, missing_columns
from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.dates import parse_date, with_dates
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import MinisterTracker, parse_speaker, role_of, without_directions
from streamfilter.ingest.strings import digest, one_line

Cells = tuple[int | str, Sequence[str]]
"""A row's location in the file, and its cells."""

_EMPTY_CELLS = frozenset(("", "None", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "null", "NULL", "\\N"))
_TAG = re.compile(
    r"</?(?:p|br|b|i|u|em|strong|span|div|a|ul|ol|li|sup|sub|table|h[1-6])(?:\s+\w+\s*=[^<>]*)?\s*/?>", re.I
)
_ENTITY = re.compile(r"&(?:#\d+|#x[\da-fA-F]+|[a-zA-Z]{2,8});")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")  # how pandas writes a column of ids that has a gap
_YES = ("true", "1", "yes", "y", "x")


class NoHeader(RecordError):
    """No row near the top names the columns that are needed."""


def table_records(rows: Iterable[Cells], source: Source, context: Context) -> Iterator[Row]:
    """The records in the rows that follow the table's header."""
    filled = (row for row in rows if any(map(str.strip, row[1])))
    if not (top := list(islice(filled, HEADER_WITHIN_ROWS))):
        return iter(())
    index, columns = find_header([cells for _, cells in top], context)
    header = top[index][1]
    if missing_columns(columns, context):
        raise NoHeader(explain_missing(columns, max((cells for _, cells in top[: index + 3]), key=len), context))
    body = _fields(chain(top[index + 1 :], filled), header, columns, source, context)
    dated = with_dates(body, source, context)
    if context.record is Intervention:
        return _join_paragraphs(_speeches(dated, columns, source, context))
    return map(_document, dated) if context.record is Document else _people(dated, source, context)


def _fields(
    rows: Iterable[Cells], header: Sequence[str], columns: Columns, source: Source, context: Context
) -> Iterator[Row]:
    for location, cells in rows:
        if cells == header:
            continue
        if any(map(str.strip, cells[len(header) :])):
            reason = f"the row has {len(cells)} cells and the header {len(header)}: quote text that holds the separator"
            context.report.refuse(source.at(location), reason)
            continue
        fields: Fields = {}
        for name, candidates in columns.items():
            for column in candidates:
                if column < len(cells) and (value := cells[column].strip()) not in _EMPTY_CELLS:
                    fields[name] = _cell_text(value) if name in ("text", "title") else value
                    break
        for name in ("tags", "authors", "aliases", "interests"):
            if name in fields:
                fields[name] = _split_list(fields[name])
        for name in ("mp_id", "debate_id") if context.record is Intervention else ("id",):
            if whole := _WHOLE_NUMBER.fullmatch(fields.get(name, "")):
                fields[name] = whole[1]
        if "title" in fields:
            fields["title"] = one_line(fields["title"])
        yield location, fields


def _cell_text(cell: str) -> str:
    if "<" in cell and _TAG.search(cell):
        with needs_extra("formats"):
            from streamfilter.ingest.markup import html_text
        return html_text(cell)
    if "&" in cell:
        cell = _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell)
    return cell.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def _split_list(cell: str) -> list[str]:
    """Values between semicolons or bars, else between commas, or a list as Python and JSON write it."""
    if cell.startswith("[") and cell.endswith("]"):
        parts = list(map("".join, re.findall(r"\"([^\"]*)\"|'([^']*)'", cell))) or cell[1:-1].split(",")
    else:
        parts = re.split(r"[;|\n]" if re.search(r"[;|\n]", cell) else ",", cell)
    return [part for part in map(str.strip, parts) if part not in _EMPTY_CELLS]


def _full_name(fields: Fields) -> str:
    return " ".join(filter(None, map(fields.get, ("first_name", "last_name"))))


def _document(row: Row) -> Row:
    fields = row[1]
    fields.setdefault("id", digest(*map(fields.get, ("url", "title", "date")), "url" in fields or fields.get("text")))
    return row


def _speeches(rows: Iterable[Row], columns: Columns, source: Source, context: Context) -> Iterator[Row]:
    ministers, day = MinisterTracker(), None
    for location, fields in rows:
        line = fields.get("mp_name", "")
        speaker = parse_speaker(_full_name(fields) if "last_name" in fields and " " not in line else line)
        fields["text"] = without_directions(fields.get("text", ""))
        if not fields["text"]:
            context.report.skip(source.at(location), "the row has no speech")
        elif "mp_id" not in fields and not speaker:
            # Where speakers are named, a row without one is the record's own remark. A missing id is a fault.
            note = context.report.skip if "mp_name" in columns else context.report.refuse
            note(source.at(location), "the row has no speaker")
        else:
            if day != (day := fields.get("date")):
                ministers = MinisterTracker()
            stated = "chair" if fields.get("chair", "").lower() in _YES else role_of(fields.get("role", ""))
            if speaker:
                fields.setdefault("mp_id", speaker.id)
                fields["mp_name"] = speaker.name
            fields["role"] = ministers.role(fields["mp_id"], stated or (speaker.role if speaker else None))
            fields["position"] = _number(fields.get("position", ""))
            yield location, fields


def _number(cell: str) -> int | None:
    """A whole number however a spreadsheet spelt it: 1200, 1,200, 1200.0 or 1.2E+03."""
    bare = re.sub(r"(?<=\d)[,.'\s](?=\d{3}(?![\dEe]))", "", cell).replace(",", ".")
    try:
        return int(number) if abs(number := float(bare)) < 1e15 else None
    except ValueError:
        return None


def _join_paragraphs(rows: Iterable[Row]) -> Iterator[Row]:
    """Join the paragraphs or sentences of one speech: rows that share an id, or lack one and share all else."""
    held: Row | None = None
    texts: list[str] = []
    debate, position = None, 0
    for row in chain(rows, [None]):
        if held and row and _continues(held[1], row[1]):
            texts.append(row[1]["text"])
            continue
        if held:
            speech = held[1]
            position = position + 1 if debate == (debate := _debate(speech)) else 0
            speech["text"] = "\n".join(texts)
            speech.setdefault("id", digest(*debate, speech["mp_id"], one_line(speech["text"])))
            if speech["position"] is not None:
                position = speech["position"]
            elif any(debate[1:]):
                speech["position"] = position
            yield held
        held, texts = row, [row[1]["text"]] if row else []


def _debate(speech: Fields) -> tuple[object, ...]:
    return speech.get("date"), speech.get("debate_id"), speech.get("title")


def _continues(speech: Fields, row: Fields) -> bool:
    same = all(speech.get(name) == row.get(name) for name in ("id", "mp_id", "date", "debate_id", "title"))
    return same and any(name in row for name in ("id", "debate_id", "title"))


def _people(rows: Iterable[Row], source: Source, context: Context) -> Iterator[Row]:
    """One entry for each person, who may have a row for each term or office."""
    people: dict[str, Row] = {}
    for location, fields in rows:
        name = fields.get("name") or _full_name(fields) or None
        speaker = parse_speaker(name or "")
        if not (identifier := fields.get("id") or (speaker and speaker.id)):
            context.report.refuse(source.at(location), "the row has neither an id nor a name")
            continue
        try:
            start, end = (parse_date(fields.get(f, ""), context.options.dates) for f in ("role_start", "role_end"))
        except RecordError as error:
            context.report.refuse(source.at(location), str(error))
            continue
        term: Fields = {side: fields.get(side) for side in ("start", "end")}
        person = people.setdefault(identifier, (location, {"id": identifier, "name": name, "roles": [], **term}))[1]
        for side, pick in (("start", min), ("end", max)):
            person[side] = term[side] and person[side] and pick(term[side], person[side])
        for several in ("aliases", "interests"):
            person[several] = list(dict.fromkeys([*person.get(several, ()), *fields.get(several, ())]))
        if (role := role_of(fields.get("role", ""))) not in (None, "member"):
            person["roles"].append({"role": role, "start": start or term["start"], "end": end or term["end"]})
    yield from people.values()
