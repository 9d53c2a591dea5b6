"""JSON Lines, and a JSON file that holds one record or a list of them."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

import orjson

from streamfilter.errors import RecordError
from streamfilter.events import MAX_RECORD_BYTES, Intervention, Record, RosterEntry
from streamfilter.ingest.cells import FENCE, split_committees, split_emails
from streamfilter.ingest.columns import AFFILIATIONS
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.dates import with_dates
from streamfilter.ingest.formats.popolo import read_popolo
from streamfilter.ingest.limits import MAX_FILE_BYTES, MB
from streamfilter.ingest.people import DATES_SWAPPED
from streamfilter.ingest.report import wrong_encoding
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import is_unknown, parse_speaker
from streamfilter.ingest.strings import column_key

_BATCHES = ("documents", "interventions", "members", "records", "items")
_SURROGATE = re.compile("[\ud800-\udfff]")
_HALF_CHARACTER = r"the text has half a character: an escape such as \ud83d without its pair"
_BOM = b"\xef\xbb\xbf"
# A list with no line after it, or an object whose first line ends where no whole record can.
_ONE_VALUE = re.compile(rb'\s*(\[(?![^\n]*\}?\][ \r]*\n+\{)\s*[{\]]|\{\s*\n|\{[^\n]*[,\[{][ \t\r]*\n\s*["{](?<!\n\{))')


def records(source: Source, context: Context) -> Iterator[Row]:
    """The objects, with their keys spelt as the record spells them."""
    return with_dates(_objects(_values(source, context), source, context), source, context)


documents = interventions = roster = records


def _objects(values: Iterable[tuple[int | str, Any]], source: Source, context: Context) -> Iterator[Row]:
    mapping = tuple(context.options.columns.items())
    for location, value in values:
        if not isinstance(value, dict):
            reason = _HALF_CHARACTER if value is _HALF_CHARACTER else "a record must be a JSON object"
            context.report.refuse(source.at(location), reason)
            continue
        for found, wanted in _renamings(context.record, tuple(value), mapping):
            value[wanted] = value[found]
        if isinstance(member := value.get("mp_id"), float) and member.is_integer():
            value["mp_id"] = int(member)  # how pandas writes a column of ids that has a gap
        if "id" not in value and ("persons" in value or "memberships" in value):
            read_popolo(value, source, context)
        elif "id" not in value and (batch := next((n for n in _BATCHES if isinstance(value.get(n), list)), None)):
            yield from _objects(_numbered(value[batch]), source, context)
        elif context.record is RosterEntry:
            yield location, _person(value, context)
        elif context.record is Intervention and not _has_speaker(value):
            context.report.skip(source.at(location), "the speaker is not identified")
        else:
            value["id_kind"] = "stated"
            yield location, value


def _has_speaker(speech: dict[str, Any]) -> bool:
    """False if the id is a placeholder such as -1, and there is no name to make one from."""
    if speech.get("mp_id") in (None, "") or not is_unknown(str(speech["mp_id"])):
        return True
    speaker = parse_speaker(str(speech.get("mp_name") or ""))
    speech["mp_id"] = speaker and speaker.id
    return speaker is not None


def _person(person: dict[str, Any], context: Context) -> dict[str, Any]:
    """A roster's row. Party, seat, committees and emails may have a table's column names, and be objects or texts."""
    values = {column_key(name): value for name, value in person.items() if value}
    for field, names in AFFILIATIONS.items():
        value = next((values[name] for name in names.split() if name in values), None)
        items = value if isinstance(value, list) else [value]
        found = [str(name) for item in items if (name := item.get("name") if isinstance(item, dict) else item)]
        if field in ("party", "constituency"):
            person[field] = found[-1] if found else None
        elif isinstance(value, str):
            person[field] = split_committees(value) if field == "committees" else split_emails(value)
        else:
            person[field] = found
    if isinstance(roles := person.get("roles"), list):
        person["roles"] = [_in_order(role, person, context) for role in roles]
    return person


def _in_order(role: Any, person: dict[str, Any], context: Context) -> Any:
    """The role, with its dates swapped if they are the wrong way round."""
    if isinstance(role, dict) and role.get("start") and role.get("end") and str(role["end"]) < str(role["start"]):
        context.report.note(DATES_SWAPPED, str(person.get("id")))
        return role | {"start": role["end"], "end": role["start"]}
    return role


def _numbered(items: list[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"item {number}", item) for number, item in enumerate(items, 1))


@lru_cache(maxsize=256)
def _renamings(
    record: type[Record], keys: tuple[str, ...], mapping: tuple[tuple[str, str], ...]
) -> tuple[tuple[str, str], ...]:
    """Pairs of a key and the field that it stands for. Unknown keys are ignored, so `Title` would else be lost."""
    wanted = {column_key(name): name for name in record.model_fields if name not in keys}
    wanted |= {column_key(column): name for name, column in mapping}
    return tuple((found, wanted[column_key(found)]) for found in keys if column_key(found) in wanted)


def _values(source: Source, context: Context) -> Iterator[tuple[int | str, Any]]:
    stream: Any = source.stream
    old_line_ends = b"}\r{" in source.head
    if context.options.encoding or old_line_ends or b"\0" in source.head[:4]:
        stream = context.text(source)
    if _ONE_VALUE.match(source.head.replace(b"\0", b"").lstrip(_BOM + b"\xff\xfe")):
        if len(content := stream.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
            raise RecordError(f"one JSON value may have {MAX_FILE_BYTES // MB} MB: write one record a line")
        value = _lenient(content, whole=True)
        yield from _numbered(value) if isinstance(value, list) else [("", value)]
        return
    read_line = partial(stream.readline, MAX_RECORD_BYTES + 2)
    for number, line in enumerate(iter(read_line, stream.read(0)), 1):
        if len(line) > MAX_RECORD_BYTES + 1:
            while line and line[-1:] not in (b"\n", "\n"):
                line = read_line()
            context.report.refuse(source.at(number), f"the record is over the limit of {MAX_RECORD_BYTES // MB} MB")
            continue
        try:
            value = orjson.loads(line)
        except orjson.JSONDecodeError:
            try:
                if not line.strip() or FENCE.fullmatch(line.decode("latin-1") if isinstance(line, bytes) else line):
                    continue
                value = _lenient(line, whole=False)
            except RecordError as error:
                context.report.refuse(source.at(number), str(error))
                continue
        yield number, value


def _lenient(content: bytes | str, *, whole: bool) -> Any:
    """Parse JSON that may have a byte-order mark, or the NaN that pandas writes for an empty cell."""
    try:
        text = content if isinstance(content, str) else content.decode("utf-8-sig")
        return json.loads(text.removeprefix("\ufeff"), parse_constant=lambda _: None, object_hook=_whole_characters)
    except UnicodeError:
        raise RecordError(wrong_encoding("utf-8")) from None
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if whole else ""
        raise RecordError(f"invalid JSON at {line}column {error.colno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise RecordError("invalid JSON: it is nested too deeply, or holds an enormous number") from None


def _whole_characters(fields: dict[str, Any]) -> object:
    """The object, or `_HALF_CHARACTER` if it holds a lone surrogate, which Python's parser lets through."""
    broken = any(isinstance(value, str) and _SURROGATE.search(value) for value in fields.values())
    return _HALF_CHARACTER if broken else fields
