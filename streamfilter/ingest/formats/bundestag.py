"""The plenary protocols of the German Bundestag (`dbtplenarprotokoll`): one sitting a file."""

import re
from collections import Counter
from collections.abc import Iterator

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.markup import Element, Layout, line_of, parse_sitting
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import is_unknown, role_of, roster_of
from streamfilter.ingest.strings import slug

_LAYOUT = Layout(blocks="tr", spaced="td th br", silent="fussnote kommentar")
_CHAIR_TITLE = re.compile(r"^\w*präsident(?:in)?\s+(?:(?:Dr|Prof|h|c)\.\s*)*", re.IGNORECASE)
_CHAIR: Fields = {"mp_id": "chair", "role": "chair"}


def roster(source: Source, context: Context) -> Iterator[Row]:
    return roster_of(transcript(source, context))


def transcript(source: Source, context: Context) -> Iterator[Row]:
    root = parse_sitting(source.stream)
    term = root.get("wahlperiode") or line_of(root.find(".//wahlperiode"))
    number = root.get("sitzung-nr") or line_of(root.find(".//sitzungsnr"))
    day = find_date(root.get("sitzung-datum") or line_of(root.find(".//datum")))
    if not (term and number) and not day:
        raise RecordError("it gives neither the sitting's number nor its date")
    sitting = f"bundestag/{term}/{number}" if term and number else f"bundestag/{day}"
    chair = dict(_CHAIR)
    items = root.xpath("sitzungsverlauf/* | anlagen//anlagen-text[.//redner]")
    for index, item in enumerate(items):
        title = _title(item)
        debate = {"debate_id": f"{sitting}/{index}", "title": title, "date": day, "language": "de", "sitting": sitting}
        parts: Counter[str] = Counter()
        spoken = ((first, speaker, text) for first, speaker, lines in _turns(item, chair) if (text := "\n".join(lines)))
        for position, (first, speaker, text) in enumerate(spoken):
            speech = next((rede.get("id") for rede in first.iterancestors("rede")), None) or str(index)
            parts[speech] += 1
            fields = {"id": f"{sitting}/{speech}.{parts[speech]}", "text": text, "position": position}
            if speaker["mp_id"]:
                yield first.sourceline, fields | speaker | debate
            else:
                context.report.skip(source.at(first.sourceline), "the speaker is not identified")


def _title(item: Element) -> str | None:
    """The bold lines that name the motions or bills. Without any, the line that says what kind of business it is."""
    for style in ("T_fett", "Anlage_3", "T_NaS", "T_ZP_NaS"):
        if lines := [line for line in map(_text, item.iterfind(f"p[@klasse='{style}']")) if line]:
            return "; ".join(dict.fromkeys(lines))[:1000]
    return None


def _turns(item: Element, chair: Fields) -> list[tuple[Element, Fields, list[str]]]:
    """Each run of paragraphs by one speaker, with its first element. `chair` is kept up to date."""
    turns: list[tuple[Element, Fields, list[str]]] = [(item, dict(chair), [])]
    for child in item:
        for element in child if child.tag == "rede" else [child]:
            style = element.get("klasse", "")
            if (named := element.find("redner")) is not None:
                turns.append((element, _speaker(named), []))
            elif element.tag == "name" or style == "N":
                name = _CHAIR_TITLE.sub("", _text(element)).rstrip(": ")[:300]
                chair.update(mp_id=slug(name) or "chair", mp_name=name or None)
                turns.append((element, dict(chair), []))
            elif element.tag in ("p", "zitat") and not style.startswith(("T_", "Anlage")) and (line := _text(element)):
                turns[-1][2].append(line)
        if child.tag == "rede":  # what follows a speech is the chair's, though the record does not name them again
            turns.append((child, dict(chair), []))
    # An annex holds speeches that were handed in, and its other words are nobody's.
    return [turn for turn in turns if item.tag != "anlagen-text" or turn[1]["role"] != "chair"]


def _speaker(named: Element) -> Fields:
    def given(tag: str) -> str:
        return _text(named.find(f".//{tag}"))

    name = " ".join(filter(None, map(given, ("vorname", "namenszusatz", "nachname"))))
    office, party, identifier = given("rolle_lang") or given("rolle_kurz"), given("fraktion"), named.get("id", "")
    # Those who speak for a Land are guests from the Bundesrat, ministers or not.
    stated = "guest" if given("bdland") else role_of(office)
    return {
        "mp_id": slug(name) if is_unknown(identifier) else identifier,
        "mp_name": name or None,
        "role": stated or ("guest" if office and not party else "member"),
        "party": party or None,
        "constituency": given("ortszusatz").strip("()") or None,
    }


def _text(element: Element | None) -> str:
    return "" if element is None else " ".join(_LAYOUT.lines(element)).replace("\xad", "")
