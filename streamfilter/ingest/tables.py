"""The rows of a CSV file or a sheet, turned into records."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from streamfilter.errors import RecordError
from streamfilter.events import Document, Intervention
from streamfilter.ingest.cells import EMPTY_CELLS, FENCE, cell_text, is_list, split_committees, split_emails, split_list
from streamfilter.ingest.columns import HEADER_WITHIN_ROWS, Columns, explain_missing, find_header, missing_columns
from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.dates import parse_date, with_dates
from streamfilter.ingest.people import Kind, Membership, People, Person, Term
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import (
    MinisterTracker,
    is_unknown,
    parse_speaker,
    role_of,
    without_directions,
    without_heckles,
)
from streamfilter.ingest.strings import digest, one_line

Cells = tuple[int | str, Sequence[str]]
"""A row's location in the file, and its cells."""

_WHOLE_NUMBER = re.compile(r"(\d+)\.0")  # how pandas writes a column of ids that has a gap
_MARKDOWN = re.compile(rf"{FENCE.pattern}|(?:\s*:?-{{3,}}+:?)*\s*")  # a fence, the rule under a header, or nothing
_PROSE = ("text", "title", "name", "first_name", "last_name", "role", "party", "constituency")
_YES = ("true", "1", "yes", "y", "x")


class NoHeader(RecordError):
    """No row near the top names the columns that are needed."""


def table_records(rows: Iterable[Cells], source: Source, context: Context) -> Iterator[Row]:
    """The records in the rows that follow the table's header."""
    filled = _filled(rows, source, context)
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
    return map(_document, dated) if issubclass(context.record, Document) else _people(dated, source, context)


def _filled(rows: Iterable[Cells], source: Source, context: Context) -> Iterator[Cells]:
    """The rows that hold something, without the Markdown that a pasted table may bring along."""
    fences = 0
    for location, cells in rows:
        start = next(filter(None, map(str.strip, cells)), "")
        if start[:1] in "`~-:" and _MARKDOWN.fullmatch("".join(cells)):
            fences += start[:1] in ("`", "~")
        elif fences and not fences % 2:
            context.report.skip(source.at(location), "it comes after the Markdown fence that closes the table")
        else:
            yield location, cells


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
                if column < len(cells) and (value := cells[column].strip()) not in EMPTY_CELLS:
                    if name in ("committees", "emails"):
                        fields.setdefault(name, []).append(cell_text(value))
                        continue
                    fields[name] = cell_text(value) if name in _PROSE else value
                    break
        if "relevant" in columns:  # an empty cell is a label too
            fields["relevant"] = split_list(fields.get("relevant", ""))
        for name in ("tags", "authors", "aliases", "interests"):
            if name in fields:
                fields[name] = split_list(fields[name])
        for name in ("mp_id", "debate_id") if context.record is Intervention else ("id",):
            if whole := _WHOLE_NUMBER.fullmatch(fields.get(name, "")):
                fields[name] = whole[1]
        if "title" in fields:
            fields["title"] = one_line(fields["title"])
        yield location, fields


def _full_name(fields: Fields) -> str:
    return " ".join(filter(None, map(fields.get, ("first_name", "last_name"))))


def _document(row: Row) -> Row:
    fields = row[1]
    fields["id_kind"] = "row" if "id" in fields else "content"
    fields.setdefault("id", digest(*map(fields.get, ("url", "title", "date")), "url" in fields or fields.get("text")))
    return row


def _speeches(rows: Iterable[Row], columns: Columns, source: Source, context: Context) -> Iterator[Row]:
    ministers, day = MinisterTracker(), None
    for location, fields in rows:
        line = fields.get("mp_name", "")
        line = _full_name(fields) if "last_name" in fields and " " not in line else line
        speaker, as_written = parse_speaker(cell_text(line)), parse_speaker(line)
        # A speech's own id is made from the cells as they are, so that it stays when they are understood better.
        fields["written_id"] = fields.get("mp_id") or (as_written and as_written.id)
        if unknown := "mp_id" in fields and is_unknown(fields["mp_id"]):
            del fields["mp_id"]
        fields["text"] = without_directions(fields.get("text", ""))
        if not fields["text"]:
            context.report.skip(source.at(location), "the row has no speech")
        elif "mp_id" not in fields and not speaker:
            # Where speakers are named, a row without one is the record's own remark. A missing id is a fault.
            note = context.report.skip if "mp_name" in columns or unknown else context.report.refuse
            note(source.at(location), "the row has no speaker")
        else:
            if day != (day := fields.get("date")):
                ministers = MinisterTracker()
            stated = "chair" if fields.get("chair", "").lower() in _YES else role_of(fields.get("role", ""))
            if speaker:
                if "mp_id" not in fields:
                    seat = fields["constituency"] = fields.get("constituency") or speaker.constituency
                    fields["mp_id"] = context.namesakes.id_of(speaker.id, seat, day)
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
            speech.setdefault("id", digest(*debate, speech["written_id"], one_line(speech["text"])))
            speech["text"] = without_heckles(speech["text"], speech.get("mp_name")) or speech["text"]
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
    """One entry for each person, who may have a row for each term, office or committee."""
    people, every = People(), list(rows)
    commas = not any(is_list(cell) for _, fields in every for cell in fields.get("committees", ()))
    locations: dict[str, int | str] = {}
    for location, fields in every:
        name = fields.get("name") or _full_name(fields) or None
        speaker = parse_speaker(name or "")
        try:
            identifier = "" if is_unknown(fields.get("id", "")) else fields["id"]
            if speaker and not identifier:
                seat = fields.get("constituency") or speaker.constituency
                sitting = seat and not fields.get("end")  # someone who has left a seat may have moved to another
                identifier = context.namesakes.id_of(speaker.id, seat, None) if sitting else speaker.id
            if not identifier:
                raise RecordError("the row has neither an id nor a name")
            start, end = (parse_date(fields.get(f, ""), context.options.dates) for f in ("role_start", "role_end"))
        except RecordError as error:
            context.report.refuse(source.at(location), str(error))
            continue
        locations.setdefault(identifier, location)
        emails = split_emails(" ".join(fields.get("emails", ())))
        people.add(Person("", identifier, name, fields.get("aliases", []), emails, fields.get("interests", [])))
        term, held = Term(fields.get("start"), fields.get("end")), people.memberships[identifier]
        named: list[tuple[Kind, str]] = [
            ("party", fields.get("party", "")),
            ("constituency", fields.get("constituency", "")),
        ]
        named += [
            ("committee", one) for cell in fields.get("committees", ()) for one in split_committees(cell, commas=commas)
        ]
        held += [Membership("seat", term), *(Membership(kind, term, name) for kind, name in named)]
        if (role := role_of(fields.get("role", ""))) and role != "member":
            held.append(Membership(role, Term(start or term.start, end or term.end)))
    yield from ((locations[fields["id"]], fields) for _, fields in people.entries(context.report))
