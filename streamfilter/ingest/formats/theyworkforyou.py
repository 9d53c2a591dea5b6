"""The XML of TheyWorkForYou and OpenAustralia: debates, written answers and statements."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.formats.publicwhip_members import LISTED, add_listed
from streamfilter.ingest.formats.publicwhip_members import roster as roster
from streamfilter.ingest.markup import Element, Layout, any_namespace, discard, drop, elements, line_of, name_of
from streamfilter.ingest.report import ListOfPersons, Skip
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import (
    MinisterTracker,
    is_unknown,
    parse_speaker,
    role_of,
    without_directions,
    without_heckles,
)
from streamfilter.ingest.spool import Spool
from streamfilter.ingest.strings import slug

_WANTED = (
    any_namespace("oral-heading major-heading minor-heading speech ques reply gidredirect division bill chairmen")
    + LISTED
)
_LAYOUT = Layout(blocks="p tr li dt dd div", spaced="td th br")
_ID = re.compile(r"(?P<day>.*(?P<date>\d{4}-\d\d-\d\d))(?P<letter>[a-z]*)(?P<rest>\..*)")
_SUPERSEDED = re.compile(rb"<publicwhip[^>]*\slatest\s*=\s*[\"']no")
_STAGE = re.compile(
    r"\[|(New )?(Clause|Schedule|Amendment)s? \w|(\w+( \w+)? (Stage|Reading)|Report|Committee)( \(.*)?$", re.IGNORECASE
)
_PROCEDURE = re.compile(r"Motion made|Question (put|proposed|agreed)|Amendments? (proposed|made)|Ordered,|Resolved,")
_IN_THE_CHAIR = re.compile(r"(\w{2,40})[\])]?,? +in +the +[Cc]hair")
_CHAIR_NOTICE = re.compile(r"(?:[\[(][^\[\]]{0,100}|^[^\[\]—:]{0,60}) in +the +(?:Chair|chair(?=[.\])]))[.\])]*")
_CHAIRING = re.compile(
    r"Order[.!,]|(?:[^.]{0,60}\. )?I (?:now )?call (?!on|upon|for|it|th[ai]|them)|The [Qq]uestion is,? [Tt]hat"
    r"|.{0,120}\bI (?:cannot|shall be unable to) call [Aa]mendment"
    r"|With this it will be convenient|We (?:now )?come (?:now )?to"
)


@dataclass
class _ChairDetector:
    """Finds the chair's speeches by their wording, since the chair often has an ordinary name and id."""

    speeches: Counter[str] = field(default_factory=Counter)
    rulings: Counter[str] = field(default_factory=Counter)
    debates: set[tuple[str, str | None]] = field(default_factory=set)
    typed: set[str] = field(default_factory=set)
    """Those with a speech marked as a question, an answer or the like, which the chair's never are."""
    announced: str | None = None
    """The surname of whoever the record last said was in the chair."""
    listed: set[str] = field(default_factory=set)
    """The ids of a bill committee's chairs."""

    def announce(self, line: str) -> None:
        """Take note of `[North Fen in the Chair]`, if the line holds such a notice."""
        if "hair" in line[:300] and (match := _IN_THE_CHAIR.search(line[:300])):
            self.announced = f"-{slug(match[1])}"

    def observe(self, speech: Fields) -> None:
        who = speech["mp_id"]
        self.speeches[who] += 1
        speech["announced"] = bool(self.announced and f"-{slug(speech['mp_name'] or '')}".endswith(self.announced))
        if speech["typed"]:
            self.typed.add(who)
        if _CHAIRING.match(speech["text"]):
            self.rulings[who] += 1
            self.debates.add((who, speech["debate_id"]))

    def is_chair(self, speech: Fields) -> bool:
        who = speech["mp_id"]
        if who in self.listed:
            return True
        never_typed = bool(self.typed) and who not in self.typed
        presides = self.rulings[who] >= self.speeches[who] / 4 or (never_typed and self.rulings[who] > 0)
        if not presides and not speech["announced"]:
            return False
        # Someone who chairs one debate may argue in another.
        return never_typed or (who, speech["debate_id"]) in self.debates or len(speech["text"]) < 500


def transcript(source: Source, context: Context) -> Iterator[Row]:
    if _SUPERSEDED.search(source.head):
        raise Skip('a superseded day (latest="no"): a later file holds the corrected text')
    chairs = _ChairDetector()
    with Spool() as spool:
        for location, speech in spool.read(spool.write(_speeches(source, context, chairs))):
            if speech["role"] == "member" and chairs.is_chair(speech):
                speech["role"] = "chair"
            yield location, speech


def _speeches(source: Source, context: Context, chairs: _ChairDetector) -> Iterator[Row]:
    ministers = MinisterTracker()
    sitting: Fields = {}
    debate: Fields = {"debate_id": None}
    major = subject = bill = ""
    position = people = 0
    for element in elements(source.stream, _WANTED):
        kind = name_of(element)
        if kind in ("person", "member", "lord", "moffice"):
            people += add_listed(element, source, context)
        elif kind == "bill":
            bill = (element.get("title") or line_of(element))[:500]
        elif kind == "chairmen":
            chairs.listed.update(filter(None, (m.get(name) for m in element for name in ("person_id", "memberid"))))
        elif kind.endswith("heading") and (heading := _heading(element, chairs)) is not None:
            if kind != "minor-heading":
                major, title = heading, heading
            else:
                title = f"{subject}: {heading}" if subject and _STAGE.match(heading) else heading
            subject = subject if title != heading else heading
            tags = [f"section:{major}"] if major and not title.startswith(major) else []
            title = f"{bill}: {title}" if bill not in title else title
            debate, position = {"debate_id": _unversioned_id(element), "title": title or None, "tags": tags}, 0
        elif kind in ("speech", "ques", "reply"):
            sitting = sitting or _sitting(element, source)
            if speech := _speech(element, source, context, chairs):
                speech |= {**sitting, "title": bill or None, **debate, "position": position}
                speech["role"] = ministers.role(speech["mp_id"], speech["role"])
                chairs.observe(speech)
                position += 1
                yield element.sourceline, speech
        if (parent := element.getparent()) is not None and parent.getparent() is None:
            discard(element)
        else:
            drop([element])
    if people:
        raise ListOfPersons


def _heading(element: Element, chairs: _ChairDetector) -> str | None:
    """A heading without its notice of who is in the chair. None if it is only that, and so starts no debate."""
    heading = line_of(element)[:1000]
    if not (notice := _CHAIR_NOTICE.search(heading)):
        return heading
    chairs.announce(notice[0])
    return heading.replace(notice[0], "").strip(" —–-:") or None


def _unversioned_id(element: Element) -> str | None:
    """An id without the letter that changes whenever the day is corrected."""
    given: str | None = element.get("id")
    return match["day"] + match["rest"] if (match := _ID.fullmatch(given or "")) else given


def _sitting(element: Element, source: Source) -> Fields:
    match = _ID.fullmatch(element.get("id", ""))
    if match and (match["letter"] or not re.search(r"/(wrans|wms|london[\w-]*)/", match["day"])):
        house = "/lords" if re.search("/w(rans|ms)/", match[0]) and _is_lords(element, match["rest"], source) else ""
        root = element.getroottree().getroot()
        revision = match["letter"] or root.get("scrapeversion") or root.get("scraperversion")
        return {"sitting": match["day"] + house, "revision": revision, "date": find_date(match["date"])}
    # Recent written answers carry the day on which each was asked, so only the file's name tells which file this is.
    named = re.match(r"([a-z]+\d{4}-\d\d-\d\d)([a-z]?)\b", source.name.name)
    day = find_date(source.name.name) or (match and find_date(match["date"]))
    return {"sitting": named and named[1], "revision": named and named[2], "date": day}


def _is_lords(element: Element, number: str, source: Source) -> bool:
    """Both Houses' written answers and statements share a prefix. Columns, speakers and file names differ."""
    column = re.match(r"W[AS]|HL", number[1:]) or re.match(r"W[AS]", element.get("colnum", ""))
    return bool(column) or "/lord/" in element.get("speakerid", "") or source.name.name.startswith("lords")


def _speech(element: Element, source: Source, context: Context, chairs: _ChairDetector) -> Fields | None:
    name = element.get("speakername", "")
    speaker = parse_speaker(name)
    notes = [inner for inner in element.iterchildren("p") if not name or (inner.get("class") and _is_note(inner))]
    for note in notes:
        chairs.announce(line_of(note))
    who = next((i for i in map(element.get, ("person_id", "speakerid")) if i and not is_unknown(i)), None)
    if not name and not who:
        return None
    role = role_of(element.get("speakeroffice", "")) or (speaker and speaker.role)
    if not role and (name_of(element) == "reply" or element.get("type") == "Start Answer"):
        role = "government"
    if not (who := who or ("chair" if role == "chair" else None)):
        context.report.skip(source.at(element.sourceline), "the speaker is not identified")
        return None
    drop(filter(_is_note, notes))
    if not (text := without_heckles(without_directions("\n".join(_LAYOUT.lines(element))), name)):
        return None
    return {
        "id": _unversioned_id(element),
        "mp_id": who,
        "mp_name": speaker and speaker.name,
        "role": role,
        "text": text,
        "typed": bool(element.get("type")),
    }


def _is_note(paragraph: Element) -> bool:
    """Whether a paragraph is the reporter's note. Quotations and petitions are in italics too, but longer."""
    style = paragraph.get("class", "").lower()
    if "italic" not in style:
        return style in ("holdinganswer", "askedtoreply")
    return len(text := line_of(paragraph)) < 160 or bool(_PROCEDURE.match(text))
