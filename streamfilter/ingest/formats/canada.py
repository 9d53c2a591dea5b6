"""The XML of the House of Commons of Canada: Hansard and committee evidence, in English or French."""

import re
from collections.abc import Iterator
from itertools import islice

from streamfilter.events import Role
from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.markup import XML_LANG, Element, Layout, line_of, parse_sitting
from streamfilter.ingest.namesakes import Namesakes
from streamfilter.ingest.report import WrongKindOfFile
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import MinisterTracker, is_crowd, role_of, roster_of, without_directions
from streamfilter.ingest.strings import digest, slug

_LAYOUT = Layout(
    blocks="ParaText QuotePara Line tr row", spaced="td entry br", silent="Timestamp FloorLanguage ProceduralText"
)
_SPEAKERS = {"PersonSpeaking": "Content", "Questioner": "QuestionContent", "Responder": "ResponseContent"}
"""For each element that names a speaker, the one beside it that holds their words."""
_GUESTS = ("26", "27", "28")
"""The `Type` of an analyst's, a clerk's and a witness's `Affiliation`."""
_POSTS = ("1", "4", "18", "96")
"""The `Type` of those who are introduced by a post, and not by their seat."""
_HONORIFICS = re.compile(
    r"(?:(?:The|Right|Rt|L[ea]|très|(?:L['’])?hon(?:ou?rable)?|Mrs?|Ms|Miss|M|Mme|Mlle|Dre?|Prof)\.?\s+)+",
    re.IGNORECASE,
)
_HONOURABLE = re.compile(r"\b[Hh]on\. ")
_SEAT_AND_PARTY = re.compile(r"(.*),\s*([^\s,]{1,6}|\w+ Party|Parti \w+)")


def roster(source: Source, context: Context) -> Iterator[Row]:
    return roster_of(transcript(source, context))


def transcript(source: Source, context: Context) -> Iterator[Row]:
    root = parse_sitting(source.stream)
    if root.find("HansardBody") is None:
        raise WrongKindOfFile("a Hansard that is not the Canadian House of Commons' is in no format that is read")
    about = {item.get("Name"): line_of(item) for item in root.iter("ExtractedItem")}
    numbers = "-".join(about.get(f"MetaDateNum{part}", "") for part in ("Year", "Month", "Day"))
    day, language = find_date(f"{numbers} {about.get('Date', '')}"), root.get(XML_LANG, "").lower()
    # A sitting has the same ids in both languages, and neither is a correction of the other.
    sitting = f"canada/{root.get('id') or digest(*about.values())}/{language}".rstrip("/")
    committee = (
        about.get("InstitutionDebate")
        if about.get("Acronyme") or "ommittee" in about.get("MetaDocumentCategory", "")
        else None
    )
    shared = {"date": day, "language": language or None, "sitting": sitting}
    speakers, count = _Speakers(), 0
    for number, (debate, labels) in enumerate(_debates(root, committee)):
        turns = (turn for label in labels for turn in _turns(label, speakers))
        for position, (element, speaker, lines) in enumerate(turns):
            count += 1
            if not speaker:
                context.report.skip(source.at(element.sourceline), "the speaker is not identified")
            elif text := without_directions("\n".join(lines)):
                place = {"debate_id": f"{sitting}/{number}", "position": position}
                speech = {"id": f"{sitting}/{element.get('id') or f'n{count}'}", "text": text}
                yield element.sourceline, speech | speaker | debate | place | shared


def _debates(root: Element, committee: str | None) -> list[tuple[Fields, list[Element]]]:
    """Each debate's title and tags, and the elements that name its speakers."""
    debates: list[tuple[Fields, list[Element]]] = []
    for order in root.iterfind("HansardBody/*"):
        section, subject = line_of(order.find("OrderOfBusinessTitle"))[:500], ""
        tags = [f"{kind}:{name[:500]}" for kind, name in (("section", section), ("body", committee)) if name]
        current: list[Element] | None = None
        for business in order.iterchildren("SubjectOfBusiness"):
            # Without a title of its own, a subject goes on from the one before.
            named, qualifier = (line_of(business.find(f"SubjectOfBusiness{part}")) for part in ("Title", "Qualifier"))
            subject = named or subject
            if named or qualifier or current is None:
                title = ": ".join(filter(None, (subject, qualifier))) or committee or section
                debates.append(({"title": title[:1000] or None, "tags": tags}, current := []))
            current += business.xpath(".//PersonSpeaking[not(ancestor::Content or ancestor::PersonSpeaking)]")
            for written in business.xpath("WrittenQuestionResponse | */WrittenQuestionResponse"):
                debates.append(({"tags": tags}, list(written.iter("Questioner", "Responder"))))
    return debates


def _turns(label: Element, speakers: "_Speakers") -> list[tuple[Element, Fields | None, list[str]]]:
    """The speech under a speaker's label. Inside it, a bold name and a colon pass the floor to someone else."""
    affiliation, parent = label.find("Affiliation"), label.getparent()
    if is_crowd(line := line_of(label)):
        return []
    speaker = speakers.named(line, {} if affiliation is None else affiliation.attrib)
    turns: list[tuple[Element, Fields | None, list[str]]] = [
        (parent if label.tag == "PersonSpeaking" else label, speaker, [])
    ]
    content = next((near for near in islice(label.itersiblings(), 5) if near.tag == _SPEAKERS[label.tag]), ())
    for paragraph in (child for child in content if child.tag not in ("Timestamp", "FloorLanguage", "ProceduralText")):
        text = "\n".join(_LAYOUT.lines(paragraph))
        bold = line_of(paragraph.find("B"))
        if bold and (other := re.match(rf"{re.escape(bold.rstrip(': '))}\s*:\s*", text)):
            if is_crowd(bold):
                continue
            if _HONORIFICS.match(bold) and (speaker := speakers.named(bold, {}, interjecting=True)):
                text = text[other.end() :]
                if speaker != turns[-1][1]:
                    turns.append((paragraph, speaker, []))
        turns[-1][2].append(text)
    return turns


class _Speakers:
    """A sitting's speakers. Ids are made from names, since a `DbId` is that of one office or committee seat."""

    def __init__(self) -> None:
        self._known: dict[str, Fields] = {}
        """By `DbId` and by office, since a speaker is introduced in full only once."""
        self._guests: set[str] = set()
        self._namesakes, self._ministers = Namesakes(), MinisterTracker()

    def named(self, line: str, attributes: dict[str, str], *, interjecting: bool = False) -> Fields | None:
        """The speaker in `Name (Seat, Party)`, `Name (Office, Party)`, `Office (Name (Seat, Party))` or a part."""
        head, detail = _bracketed(line[:600])
        key = attributes.get("DbId", "")
        if not detail and (known := self._known.get(key) or self._known.get(slug(head))):
            return known
        chairing = role_of(head) == "chair"
        if (
            office := slug(head)
            if chairing or role_of(head) == "guest" or attributes.get("Type") in _GUESTS[:2]
            else ""
        ):
            head, detail = _bracketed(detail) if _HONORIFICS.match(detail) else (head, "")
        name = head[honorific.end() :] if (honorific := _HONORIFICS.match(head)) else head
        if not slug(name) or (interjecting and not office and not name.split()[-1][0].isupper()):
            return None
        seat, party = found.groups() if (found := _SEAT_AND_PARTY.fullmatch(detail)) else (detail, None)
        post = role_of(seat) or seat[:1].islower() or attributes.get("Type") in _POSTS
        guest = not chairing and (office or (attributes.get("Type") in _GUESTS and not _HONOURABLE.search(head)))
        constituency = seat if party and not post and not guest else None
        mp_id = self._namesakes.id_of(slug(name), constituency, None)
        if guest or (detail and not party and not post):
            self._guests.add(mp_id)
        stated: Role | None = "government" if role_of(seat) == "government" else None
        role = "chair" if chairing else "guest" if mp_id in self._guests else self._ministers.role(mp_id, stated)
        speaker = {"mp_id": mp_id, "mp_name": name, "role": role, "party": party, "constituency": constituency}
        self._known.update(dict.fromkeys(filter(None, (key, office)), speaker))
        return speaker


def _bracketed(line: str) -> tuple[str, str]:
    """What stands before the first bracket, and what stands inside it."""
    head, _, detail = line.rstrip(": ").partition("(")
    return head.strip(), detail.removesuffix(")").strip()
