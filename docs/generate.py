"""Writes the reference pages and JSON Schemas from the code: `python -m docs.generate`."""

import inspect
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from streamfilter import events
from streamfilter.bus.topics import Topics
from streamfilter.settings import Settings

FOLDER = Path(__file__).parent
Schema = dict[str, Any]

_NOTICE = "<!-- Written by `python -m docs.generate`. Edit the code, not this page. -->"
_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_TOPICS: dict[str, tuple[str, tuple[type[BaseModel], ...]]] = {
    "documents": ("the document's id", (events.Document,)),
    "notifications": ("the member's id", (events.Notification,)),
    "routings": ("the document's id", (events.Routing,)),
    "dead-letters": ("the source's key", (events.DeadLetter,)),
    "interventions": ("the intervention's id", (events.Intervention,)),
    "members": (
        "`roster/ID`, `preferences/ID` or `committee/NAME`",
        (events.RosterEntry, events.Preferences, events.CommitteeTags),
    ),
    "feedback": ("the member's id, a tab, the document's id", (events.Feedback,)),
    "authored": ("the document's id", (events.Document,)),
    "withdrawals": ("the document's id", (events.Withdrawal,)),
    "backfill": ("the document's id", (events.Document,)),
    "refusals": ("nothing", (events.Refusal,)),
}
_RECORDS_INTRODUCTION = f"""\
A record is UTF-8 JSON of at most {events.MAX_RECORD_BYTES // 2**20} MiB: one in each message, and one on each line of \
a `.jsonl` or `.jsonl.gz` file.
Unknown fields are ignored. A date is `YYYY-MM-DD`, and an ISO timestamp counts as its day.

Topic names start with `streamfilter.`, or with the [setting](settings.md) `topic_prefix`. On a compacted topic, a later
record replaces an earlier one with the same key, and a null value deletes it.
Read with `isolation.level=read_committed`.

A document published twice is notified twice under one id, and a subscriber drops the repeat. Among a document's
versions the last published wins, even if it repeats an earlier one. A document with `only_for` gets no routing, so that
a replay for one member never replaces the routing that names them all."""
_SETTINGS_INTRODUCTION = """\
A flag wins over a variable, and a variable over the file. The setting `data_dir` is the variable
`STREAMFILTER_DATA_DIR` and, for commands that have the flag, `--data-dir`.
In a variable, write a list or a table as JSON.

The file is the one named by `--config` or `STREAMFILTER_CONFIG`, or else `streamfilter.toml` in the working folder. An
unknown name in it is an error. Secrets are never logged, and are best given as variables.

```toml
kafka = "kafka-1:9092,kafka-2:9092"
language = "es"
recesses = [[2027-07-22, 2027-08-31]]
```"""


def pages() -> dict[str, str]:
    """Every generated file, by its path under docs/."""
    schemas = {record.__name__: record.model_json_schema() for _, records in _TOPICS.values() for record in records}
    files = {
        f"schemas/{name}.json": json.dumps({"$schema": _DIALECT} | schema, indent=2, ensure_ascii=False) + "\n"
        for name, schema in schemas.items()
    }
    return files | {"records.md": _page(_records(schemas)), "settings.md": _page(_settings())}


def _records(schemas: dict[str, Schema]) -> Iterator[str]:
    yield from ("# Records and topics", _NOTICE, _RECORDS_INTRODUCTION)
    rows = []
    for topic, (key, records) in _TOPICS.items():
        compacted, retention = Topics.named("").policy(topic)
        kept = (f"{retention // 86_400} days" if retention else "for ever") + ", compacted" * compacted
        rows.append((f"`{topic}`", ", ".join(_link(record.__name__) for record in records), key, kept))
    yield _table(("Topic", "Record", "Key", "Kept"), rows)
    for name, schema in schemas.items():
        yield from (f"## {name}", f"{schema['description']} [JSON Schema](schemas/{name}.json)", _fields(schema))
        for part, nested in schema.get("$defs", {}).items():
            yield from (f"### {part}", nested["description"], _fields(nested))


def _settings() -> Iterator[str]:
    yield from ("# Settings", _NOTICE, _SETTINGS_INTRODUCTION)
    properties = Settings.model_json_schema()["properties"]
    areas = [area for area in Settings.__mro__ if area.__module__.startswith("streamfilter.settings.")]
    for area in sorted(areas, key=lambda area: area.__module__):
        yield f"## {str(area.__doc__).rstrip('.')}"
        own = {name: properties[name] for name in inspect.get_annotations(area) if name in properties}
        yield _fields({"properties": own}, "Setting")


def _fields(schema: Schema, heading: str = "Field") -> str:
    rows = [
        (f"`{name}`", _type(field), _default(field, name in schema.get("required", ())), field.get("description", ""))
        for name, field in schema["properties"].items()
    ]
    return _table((heading, "Type", "Default", "Meaning"), rows)


def _default(field: Schema, required: bool) -> str:
    default = field.get("default")
    return "required" if required else "" if default in (None, [], {}) else f"`{json.dumps(default)}`"


def _type(field: Schema) -> str:
    if "$ref" in field:
        return _link(field["$ref"].rpartition("/")[2])
    if "anyOf" in field:
        return " or ".join(_type(choice) for choice in field["anyOf"] if choice.get("type") != "null")
    if choices := field.get("enum") or ("const" in field and [field["const"]]):
        return ", ".join(f"`{choice}`" for choice in choices)
    if "prefixItems" in field:
        return f"[{', '.join(map(_type, field['prefixItems']))}]"
    if field["type"] == "array":
        return f"list of {_type(field['items'])}"
    if field["type"] == "object":
        return f"table of {_type(field['additionalProperties'])}"
    return str({"date": "date", "path": "path", "password": "secret"}.get(field.get("format", ""), field["type"]))


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join(
        f"| {' | '.join(' '.join(cell.split()).replace('|', '&#124;') for cell in row)} |" for row in lines
    )


def _page(blocks: Iterable[str]) -> str:
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    (FOLDER / "schemas").mkdir(exist_ok=True)
    for path, content in pages().items():
        (FOLDER / path).write_text(content, encoding="utf-8")
