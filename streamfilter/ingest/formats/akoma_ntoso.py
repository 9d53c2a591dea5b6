"""Akoma Ntoso, in any of its namespaces: debates, and bills, acts and other documents."""

import datetime as dt
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.debates import debates
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, check_tags, read_whole
from streamfilter.ingest.markup import Element, Layout, any_namespace, discard, elements, line_of, name_of, parse
from streamfilter.ingest.report import WrongKindOfFile
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import (
    MinisterTracker,
    is_unknown,
    parse_speaker,
    role_of,
    without_directions,
    without_heckles,
)
from streamfilter.ingest.strings import digest, slug

DESCRIPTION = "Akoma Ntoso"
_IS_DEBATE = re.compile(rb"<(\w+:)?debate(Record)?[\s>]")
_SPEECHES = ("speech", "question", "answer")
_WANTED = any_namespace("meta preface heading speech question answer summary scene narrative")
_READ_WHOLE = any_namespace("meta preface speech question answer")
_GAPS = {"blocks": "p tr item li block heading subheading crossHeading longTitle", "spaced": "td th br num eol"}
_LAYOUT = Layout(**_GAPS, silent="meta toc")
_SPOKEN = Layout(**_GAPS, silent="from remark scene narrative recordedTime noteRef authorialNote")
_VOTES = ("division", "ta", "nil", "staon")
_REAL_YEARS = range(1201, 2200)  # others are placeholders


@dataclass
class _Metadata:
    """What the `meta` and `preface` elements say of a debate or a document."""

    uri: str = ""
    day: dt.date | None = None
    revision: str | None = None
    language: str | None = None
    tags: list[str] = field(default_factory=list)
    references: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each local id of a person or a role, the id that holds across files, and the name."""


def is_debate(source: Source) -> bool:
    return bool(_IS_DEBATE.search(source.head))


def documents(source: Source, context: Context) -> Iterator[Row]:
    if is_debate(source):
        yield from debates(transcript(source, context))
        return
    check_tags(content := read_whole(source.stream, MAX_MARKUP_BYTES))
    root = parse(io.BytesIO(content))
    notes = _accept_changes(root)
    record = _meta(root)
    _preface(root, record)
    title = _title(root, record.language)
    lines = _LAYOUT.lines(root) + notes
    location, fields = file_document(source, context, lines, title=title, day=record.day)
    # Every version of a bill is the same work.
    yield (
        location,
        fields | {"language": record.language} | ({"id": record.uri, "id_kind": "work"} if record.uri else {}),
    )


def transcript(source: Source, context: Context) -> Iterator[Row]:
    if not is_debate(source):
        raise WrongKindOfFile("an Akoma Ntoso document that is not a debate gives no interventions")
    record, ministers = _Metadata(), MinisterTracker()
    # Holding an element keeps its identity, so open sections can be keys.
    headings: dict[Element, tuple[int, str]] = {}
    ancestors: list[Element] = []
    positions: Counter[int] = Counter()
    sitting, sections = "", 0
    for element in elements(source.stream, _WANTED):
        kind = name_of(element)
        if not ancestors or element.getparent() is not ancestors[0]:
            if next(element.iterancestors(*_READ_WHOLE), None) is not None:
                continue
            ancestors = list(element.iterancestors())
            headings = {section: headings[section] for section in reversed(ancestors) if section in headings}
        if kind == "meta":
            record = _meta(element)
        elif kind == "preface":
            _preface(element, record)
        elif kind == "heading" and ancestors[0].get("name") not in _VOTES:
            sections += 1
            headings[ancestors[0]] = sections, line_of(element)[:1000]
        elif kind in _SPEECHES and (speech := _speech(element, record, source, context)):
            # SayIt dates each speech, and not the record.
            record.day = record.day or _real_date(element.get("startTime", ""))
            number, title = next(reversed(headings.values()), (0, ""))
            sitting = sitting or _sitting(record, ancestors, title + speech["text"])
            outer = [f"section:{heading}" for _, heading in list(headings.values())[:-1]]
            speech |= {
                "id": f"{sitting}/{number}/{positions[number]}",
                "role": ministers.role(speech["mp_id"], speech["role"]),
                "debate_id": f"{sitting}/{number}" if title else None,
                "position": positions[number],
                "title": title or None,
                "tags": record.tags + outer,
                "date": record.day,
                "language": record.language,
                "sitting": sitting,
                "revision": record.revision,
            }
            positions[number] += 1
            yield element.sourceline, speech
        discard(element)


def _accept_changes(root: Element) -> list[str]:
    """Take out deletions and notes, so that the words around them close up. Returns the notes' lines."""
    for removed in [*root.iter(*any_namespace("del noteRef")), *root.iterfind(".//*[@status='removed']")]:
        removed.clear(keep_tail=True)
    lines = []
    for note in list(root.iter("{*}authorialNote")):
        lines += _LAYOUT.lines(note)
        note.clear(keep_tail=True)
    return lines


def _sitting(record: _Metadata, ancestors: list[Element], opening: str) -> str:
    """The sitting's id. Two Houses may share a day's URI, and then differ in the debate's name."""
    if not record.uri:
        return f"{record.day or 'undated'}/{digest(opening[:200])}"
    name = next((ancestor.get("name", "") for ancestor in ancestors if name_of(ancestor) == "debate"), "")
    return f"{record.uri}/{slug(name)[:100]}".rstrip("/")


def _speech(element: Element, record: _Metadata, source: Source, context: Context) -> Fields | None:
    by, office = (element.get(name, "").strip().removeprefix("#") for name in ("by", "as"))
    known_id, known_name = record.references.get(by, (by.rpartition("/")[2], ""))
    line = line_of(next(element.iterchildren("{*}from"), None))
    if known_id and is_unknown(known_id):
        known_id = by = ""
    speaker = parse_speaker(line or known_name or by)
    role = role_of(record.references.get(office, ("", office))[1]) or (speaker and speaker.role)
    name = known_name or (speaker and speaker.name)
    text = without_heckles(without_directions("\n".join(_SPOKEN.lines(element))), name)
    if not (who := known_id or (speaker and speaker.id)):
        context.report.skip(source.at(element.sourceline), "the speaker is not identified")
    if not who or not text:
        return None
    role = role or ("government" if name_of(element) == "answer" else None)
    return {"mp_id": who, "mp_name": name, "role": role, "text": text}


def _meta(root: Element) -> _Metadata:
    def value(path: str, attribute: str = "value") -> str:
        found = root.find(".//{*}" + path.replace("/", "/{*}"))
        return "" if found is None else found.get(attribute, "").strip()

    uri = re.sub(r"/!?main$", "", value("FRBRWork/FRBRthis") or value("FRBRWork/FRBRuri"))
    made = _real_date(value("FRBRManifestation/FRBRdate", "date"))
    record = _Metadata(
        uri=uri if re.search(r"\d", uri) else "",
        day=_real_date(value("FRBRWork/FRBRdate", "date"), uri, value("FRBRExpression/FRBRdate", "date")),
        revision=f"{value('FRBRversionNumber') or 0} {made or ''}".strip(),
        language=value("FRBRlanguage", "language").replace("mul", "") or None,
    )
    references = list(root.iter(*any_namespace("TLCPerson TLCRole")))
    # Publishers vary the start of a person's address from file to file, and some give everybody the same one.
    ends = [unquote(reference.get("href", "")).strip("/#").rpartition("/")[2] for reference in references]
    shared = Counter(ends)
    for reference, end in zip(references, ends, strict=True):
        local = reference.get("eId") or reference.get("id") or ""
        record.references[local] = end if end and shared[end] == 1 else local, reference.get("showAs", "")
    return record


def _preface(root: Element, record: _Metadata) -> None:
    printed = (date.get("date", "") for date in root.iter("{*}docDate"))
    record.day = record.day or _real_date(*printed)
    record.tags = [f"body:{line_of(committee)}" for committee in root.iter("{*}docCommittee")][-1:]


def _real_date(*texts: str) -> dt.date | None:
    return next((day for day in map(find_date, texts) if day and day.year in _REAL_YEARS), None)


def _title(root: Element, language: str | None) -> str | None:
    """The document's title. Of a bilingual bill's two, the one whose paragraph is marked with the text's language."""
    for tag in any_namespace("shortTitle docTitle"):
        if titles := [title for title in root.iter(tag) if line_of(title)]:
            code = (language or "??")[:2]
            marked = (t for t in titles if any(code in slug(v).split("-") for v in t.getparent().attrib.values()))
            return line_of(next(marked, titles[0]))
    names = (alias.get("value") for alias in root.iter("{*}FRBRalias") if alias.get("name", "title") == "title")
    return next(names, None) or line_of(root.find(".//{*}longTitle"))[:1000] or None
