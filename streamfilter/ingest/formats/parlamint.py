"""ParlaMint and Parla-CLARIN TEI, plain or linguistically annotated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from streamfilter.events import Role
from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.formats.persons import add_person, read_beside
from streamfilter.ingest.formats.persons import roster as roster
from streamfilter.ingest.markup import (
    XML_ID,
    XML_LANG,
    Element,
    any_namespace,
    discard,
    drop,
    elements,
    line_of,
    name_of,
)
from streamfilter.ingest.report import Skip
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import MinisterTracker, is_unknown, parse_speaker
from streamfilter.ingest.spool import Spool
from streamfilter.ingest.strings import digest

_WANTED = any_namespace("teiHeader person head note u div")
_NOT_SPEECH = any_namespace("note kinesic vocal incident gap linkGrp measure")
_TOKENS = any_namespace("w pc")
_AGENDA_ITEM_CHARACTERS = 70
_WHOLE_SITTING_SPEAKERS = 30
"""A sitting with one heading and more speakers than this holds several debates, which it does not mark."""
_TIME = re.compile(r"[\[(]?\b\d{1,2}:\d\d(?::\d\d)?[\])]?")
_ONLY_A_NUMBER = re.compile(r"(?:[^\W\d]+\W+){0,2}\d{1,3}\w?\W*|\d{1,3}\W*(?:[^\W\dA-Z]+\W*){0,3}")
"""A heading such as `Item no. 3` or `3rd item of business`."""
_NUMBERED_ITEM = re.compile(r"(\d{1,3})([.)]?)\s+([^\W\da-z_]\S*\s.+)")


@dataclass
class _Sitting:
    id: str
    shared: Fields
    ministers: MinisterTracker = field(default_factory=MinisterTracker)
    speakers: set[str] = field(default_factory=set)
    debates: int = 0
    speeches: int = 0
    position: int = 0
    title: str | None = None
    announced: str = ""
    """The note that introduces the next speaker."""
    agenda_item: bool = False
    """The header says that the file is one item of the agenda."""
    number: int = 0
    """Of the last numbered item."""
    marks: frozenset[str] = frozenset()
    """The item of business to which the last speech pointed."""
    unnamed: bool = False
    """The title is only an item's number so far."""

    @property
    def in_debate(self) -> bool:
        """Without a heading or a mark, a `div` is usually a whole sitting, so each speech stands alone."""
        return bool(self.title or self.marks or self.agenda_item)

    def start_debate(self, title: str | None) -> None:
        """Begin a debate. Headings that follow one another make one title."""
        self.title = f"{self.title}: {title}" if title and self.title and not self.position else title
        self.position, self.marks, self.unnamed = 0, frozenset(), False


def transcript(source: Source, context: Context) -> Iterator[Row]:
    sittings: dict[str, _Sitting] = {}
    with Spool() as spool:
        span = spool.write(_speeches(source, context, sittings))
        if not span and any(sitting.shared.get("corpus") for sitting in sittings.values()):
            raise Skip("the root of a ParlaMint corpus: the speeches are in the files that it lists")
        for location, speech in spool.read(span):
            sitting = sittings[speech["sitting"]]
            if sitting.debates == 1 and not sitting.agenda_item and len(sitting.speakers) > _WHOLE_SITTING_SPEAKERS:
                speech.update(debate_id=None, title=None)
            yield location, speech


def _speeches(source: Source, context: Context, sittings: dict[str, _Sitting]) -> Iterator[Row]:
    sitting = _Sitting(source.name.stem, {})
    for element in elements(source.stream, _WANTED):
        kind, parent = name_of(element), element.getparent()
        if kind == "teiHeader":
            sitting = _header(element, source)
            sittings[sitting.id] = sitting
            _find_persons(source, sitting.id, context)
        elif kind == "person":
            add_person(element, source.place, context)
            continue
        elif kind == "u":
            sittings.setdefault(sitting.id, sitting)
            yield from _utterance(element, sitting, source, context)
        elif parent is None or name_of(parent) not in ("div", "body"):
            continue
        elif kind == "div":
            if not sitting.agenda_item:
                sitting.start_debate(None)
        elif element.get("type") == "speaker":
            sitting.announced = line_of(element)
        elif _is_heading(element, sitting):
            _heading(_text(element).rstrip(" .")[:1000], sitting)
        elif kind == "note" and element.get("type") not in ("time", "date", "vote", "voting", "gap"):
            _note(_text(element).rstrip(" .")[:1000], sitting)
        discard(element)


def _header(header: Element, source: Source) -> _Sitting:
    root = header.getparent()
    identifier = (root.get(XML_ID) or "").removesuffix(".ana")
    dates = header.iterfind(".//{*}settingDesc//{*}date")
    written = [date.get("when") or date.get("from") or line_of(date) for date in dates]
    written += [meeting.get("n", "") for meeting in header.iter("{*}meeting")]
    day = find_date(" ".join([*written, identifier, source.name.name]))
    edition = re.search(r"\d+(\.\d+)*", line_of(header.find(".//{*}edition")))
    changed = max((change.get("when", "")[:10] for change in header.iter("{*}change")), default="")
    revision = f"{edition[0] if edition else 0} {changed}".strip()
    shared = {"date": day, "language": root.get(XML_LANG), "revision": revision, "corpus": name_of(root) != "TEI"}
    sitting = _Sitting(identifier or f"{day}/{digest(line_of(header.find('.//{*}titleStmt')))}", shared)
    meetings = [meeting for meeting in header.iter("{*}meeting") if "parla.agenda" in meeting.get("ana", "")]
    if name_of(root) == "TEI" and ("parla.agenda" in root.get("ana", "") or len(meetings) == 1):
        # The subtitle names the chamber and the day, and then the item.
        subtitles = [line_of(title) for title in header.iter("{*}title") if title.get("type") == "sub"]
        named = [*(title.partition(str(day))[2] for title in subtitles), *map(line_of, meetings), *subtitles]
        title = next((name for name in named if re.search(r"[^\W\d]{4}", name)), "")
        sitting.agenda_item, sitting.title = True, re.sub(r"^[\W\d]+", "", title).partition(" [")[0][:1000] or None
    return sitting


def _heading(heading: str, sitting: _Sitting) -> None:
    day, numbers = sitting.shared.get("date"), set(map(int, re.findall(r"\d{1,9}", heading)))
    if day and not sitting.speeches and not sitting.title and {day.day, day.year} <= numbers:
        return  # it names the sitting
    if sitting.unnamed and not sitting.position:
        sitting.title = None
    sitting.start_debate(heading)
    sitting.unnamed = sitting.title == heading and bool(_ONLY_A_NUMBER.fullmatch(_TIME.sub("", heading).strip()))


def _note(note: str, sitting: _Sitting) -> None:
    """An editor's note may give the subject of a heading that is only a number, or be a numbered item itself."""
    if sitting.unnamed and not sitting.position and note[:1].isalpha() and " " in note:
        sitting.title, sitting.unnamed = note, False
    elif item := _NUMBERED_ITEM.fullmatch(note):
        # Items count upwards, which a vote's numbers do not. A number that repeats is the item's translation.
        number, punctuated = int(item[1]), item[2] or item[1].startswith("0")
        if 0 < number - sitting.number <= 3 or (number > sitting.number and punctuated):
            sitting.number = number
            sitting.start_debate(item[3])


def _find_persons(source: Source, sitting: str, context: Context) -> None:
    """Load the corpus's list of persons, which lies beside the sittings or one folder up."""
    name = f"{sitting.partition('_')[0]}-listPerson.xml"
    for folder in source.path.resolve().parents[:2] if source.path and re.fullmatch(r"[\w.-]+", name) else ():
        read_beside(folder / name, context)


def _is_heading(element: Element, sitting: _Sitting) -> bool:
    if name_of(element) == "head":
        return element.get("type") not in ("chairman", "chair", "session", "date")
    # Before release 3, the Dutch corpus gave a debate's title as its first note.
    dutch = sitting.id.startswith("ParlaMint-NL") and element.get("type") is None
    return element.get("type") in ("heading", "title", "agenda") or (
        dutch and not sitting.speeches and not sitting.title
    )


def _utterance(element: Element, sitting: _Sitting, source: Source, context: Context) -> Iterator[Row]:
    drop(element.iterdescendants(*_NOT_SPEECH))
    segments = element.findall("{*}seg") or [element]
    lines = list(filter(None, map(_text, segments)))
    labels = {label.removeprefix("#") for label in element.get("ana", "").split()}
    announced, sitting.announced = parse_speaker(sitting.announced), ""
    stated: Role | None = announced.role if announced and announced.role in ("government", "chair") else None
    stated = "chair" if "chair" in labels else stated or ("guest" if "guest" in labels else None)
    if is_unknown(who := element.get("who", "").strip().removeprefix("#")):
        who = "chair" if stated == "chair" else ""
    sitting.speeches += 1
    if not who:
        context.report.skip(source.at(element.sourceline), "the speaker is not identified")
    if not who or not lines:
        return
    item = next(filter(None, map(_agenda_item, reversed(lines))), None)
    if item and stated == "chair":
        sitting.start_debate(item)
    # A pointer with a number is to an item of business. One without is to a role or a broad subject.
    pointers = f"{element.get('ana', '')} {element.get('corresp', '')}".split()
    marks = frozenset(p for p in pointers if p[0] == "#" and re.search(r"\d", p) and not p.startswith("#parla"))
    if not (sitting.title or sitting.agenda_item) and marks != sitting.marks and (marks or stated != "chair"):
        sitting.position, sitting.marks = 0, marks
    sitting.debates += sitting.in_debate and not sitting.position
    sitting.speakers.add(who)
    shared = sitting.shared
    yield (
        element.sourceline,
        {
            "id": element.get(XML_ID) or f"{sitting.id}.u{sitting.speeches}",
            "mp_id": who,
            "mp_name": announced.name if announced and stated != "chair" else None,
            "text": "\n".join(lines),
            "role": sitting.ministers.role(who, stated),
            "debate_id": f"{sitting.id}.debate{sitting.debates}" if sitting.in_debate else None,
            "title": sitting.title or None,
            "position": sitting.position,
            "date": shared.get("date"),
            "language": element.get(XML_LANG) or segments[0].get(XML_LANG) or shared.get("language"),
            "sitting": sitting.id,
            "revision": shared.get("revision"),
        },
    )
    sitting.position += 1
    if item and stated != "chair":
        sitting.start_debate(item)


def _agenda_item(line: str) -> str | None:
    """The next agenda item, which some corpora leave in capitals at the end of a paragraph."""
    if len(line) < _AGENDA_ITEM_CHARACTERS or not line[-_AGENDA_ITEM_CHARACTERS:].isupper():
        return None
    words = takewhile(lambda word: word == word.upper(), reversed(line.split()))
    return " ".join(reversed(list(words))).strip("-—– .")[:1000]


def _text(element: Element) -> str:
    """The element's text. In an annotated file each word is an element that says whether a space follows it."""
    parts: list[str] = []
    for token in element.iter(*_TOKENS):
        if word := (token.text or "").strip():
            join = token.get("join")
            if parts and join in ("left", "both"):
                parts[-1] = ""
            parts += [word, "" if join in ("right", "both") else " "]
    return "".join(parts).rstrip() or line_of(element)
