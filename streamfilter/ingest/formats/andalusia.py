"""The initiatives of the Parliament of Andalusia, as the University of Granada marked them up: one debate a file."""

import re
from collections.abc import Iterator
from functools import lru_cache

from streamfilter.events import Role
from streamfilter.ingest.context import Context, Fields, Row
from streamfilter.ingest.dates import parse_date
from streamfilter.ingest.markup import Element, discard, elements, line_of
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import Speaker, role_of, without_directions
from streamfilter.ingest.strings import digest, slug

DESCRIPTION = "an Andalusian transcript"
_SPEAKER = re.compile(
    r"(?:(?:El|La) señora?\s+)+(?P<name>[^,.]+?)(?:\.?$|[,.]\s*(?P<office>.+)|\s(?P<bare>(VICE)?PRES.+))"
)
_PAGE = re.compile(r"\s*\(págs?\.[^)]*\)")
_FILE_NAME = re.compile(r"DS[A-Z]{2}\d+_\d+")


def transcript(source: Source, context: Context) -> Iterator[Row]:
    for location, speech in _speeches(source, context):
        if text := without_directions(speech["text"]):
            yield location, speech | {"text": text}


def _speeches(source: Source, context: Context) -> Iterator[Row]:
    debate: Fields = {}
    held: Row | None = None
    offices: dict[str, Speaker] = {}
    for element in elements(source.stream, ("intervencion",)):
        debate = debate or _debate(element.getroottree().getroot(), source)
        line = line_of(element.find("interviniente"))
        text = "\n".join(filter(None, (line_of(part).lstrip("—–- ") for part in element.iter("parrafo"))))
        speaker, office = _speaker(line)
        if speaker:
            # A line may give only the office, once its holder has been named.
            speaker = offices.setdefault(office, speaker) if office == speaker.id else speaker
            offices[office] = speaker
            if held:
                yield held
            position = held[1]["position"] + 1 if held else 0
            who = {"mp_id": speaker.id, "mp_name": speaker.name, "role": speaker.role}
            held = element.sourceline, {"id": f"{debate['sitting']}/{position}", "position": position, "text": text}
            held[1].update(who | debate)
        elif held and line.endswith((".", "?", "…", "!")) and not line.endswith("...."):
            # "El señor Ruiz tiene la palabra." was taken for a speaker line, and is the last speaker's sentence.
            held[1]["text"] += f"\n{line}\n{text}"
        elif text:
            context.report.skip(source.at(element.sourceline), "the speaker is not identified")
        discard(element)
    if held:
        yield held


@lru_cache(maxsize=2048)
def _speaker(line: str) -> tuple[Speaker | None, str]:
    """The speaker and their office. A name is in capitals, or at least it is all that the line holds."""
    if not (match := _SPEAKER.fullmatch(line[:400])):
        return None, ""
    name, office = match["name"], match["office"] or match["bare"] or ""
    capitals = sum(map(str.isupper, name)) > len(name) / 2
    if not capitals and not (name.istitle() and " " in name and line.endswith(name)):
        return None, ""
    office = office or (name if role_of(name) or name.startswith(("REPRESENTANTE", "LETRAD")) else "")
    role: Role = role_of(office) or ("guest" if office else "member")
    return Speaker(slug(name), re.sub(r"(?<= )(Del?|La|Y)\b", lambda m: m[0].lower(), name.title()), role), slug(office)


def _debate(root: Element, source: Source) -> Fields:
    def given(path: str) -> str:
        return line_of(root.find(path))

    summary = given("iniciativa/extracto")
    named = _FILE_NAME.search(source.name.name)
    # Only the file's name numbers the debate. One initiative may come up twice in a sitting, on different pages.
    sitting = named[0] if named else f"diario-{given('numero_diario')}-{digest(given('organo'), summary)}"
    day = " ".join(given(f"fecha/{part}") for part in ("dia", "mes", "anio"))
    tags = {"body": given("organo"), "kind": given("iniciativa/tipo_iniciativa")}
    subjects = [f"subject:{subject.strip()}" for subject in given("iniciativa/materias").split(",") if subject.strip()]
    return {
        "debate_id": sitting,
        "sitting": sitting,
        "title": _PAGE.sub("", summary).rstrip(". ") or None,
        "date": parse_date(re.sub(r"^(\d+) (\d+) ", r"\1.\2.", day)),
        "tags": [f"{kind}:{value}" for kind, value in tags.items() if value] + subjects,
        "language": "es",
    }
