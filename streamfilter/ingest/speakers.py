"""Who speaks, and in what role, from the way that a transcript introduces them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from streamfilter.events import Role
from streamfilter.ingest.context import Row
from streamfilter.ingest.strings import lines_of, one_line, slug

_RANK = r"(?:(?:the|an|a|de|el|la|le|o|mr|mrs|madam|mdm|m|mme|senora?|acting|deputy|temporary|assistant|principal|first"
_RANK += r"|second|third|lord|house|leas|vice|hon|sr|sra|joint) )*"
_ORDINAL = r"(?: (?:primer[oa]?|segund[oa]|tercer[oa]?|cuart[oa]|en funciones|accidental|adjointe?|suppleante?))*"
_ASSEMBLY = r"(?: (?:del? ?)?(?:la |al )?(?:parlament|comis|mesa|congreso|senado|camara$|sesion).*)"
# Patterns over lower-case words without accents, tried in this order.
_OFFICES: dict[Role, str] = {
    "member": r"\bshadow\b|\bopposition\b|\bchair\w* of the committee (for|on)\b"
    r"|^(member|regular|mp|diputad[oa]|representant|senator|nominated member)$",
    "guest": r"^(guest|witness|invitad[oa]|(the )?clerk.*|l[ea] greffiere?.*)$"
    r"|^consejer[oa] (mayor|delegad[oa]|del consejo)",
    "government": r"\b(?:\w*minist(?:er|re|ro|ra|eren|erin)|government$|secretary of state"
    r"|secretary to the treasury|lords? commissioner|privy seal|lord president|(?:lord|baroness) in waiting"
    r"|(?:government(?: \w+)?|assistant) whip"
    r"|of (?:hm|h(?:is|er) majestys|the) household|vice chamberlain"
    r"|captain of the (?:\w+ )*(?:gentlemen|yeomen)|lord advocate|counsel general"
    r"|(?:exchequer|economic|under) secretary"
    r"|president of the (?:\w+ )?(?:treasury board|board of trade|privy council)|leader of the government"
    r"|leader du gouvernement|secretaire parlementaire|presidente? du conseil (?:du tresor|prive)"
    r"|beauftragte\w* der bundesregierung"
    r"|parliamentary secretary|(?:cabinet|home|foreign|chief|financial) secretary|(?:attorney|solicitor|advocate"
    r"|paymaster) general|chancellor|bundeskanzler(?:in)?|leader of the house|taoiseach|tanaiste|premier|treasurer$"
    r"|statsrad(?:et)?|staatssecretaris|staatssekretar(?:in)?|secretari[oa] de estado|secretaire detat"
    r"|president of the republic|consejer[oa] (?:de|para)|conselleir[oa]|consellera?"
    r"|(?:vice)?president[ea]?(?: \w+)? (?:del?|da|do) (?:la )?(?:junta|xunta|gobierno|govern|generalitat)"
    r"(?! directiva)|candidat[oa] a la presidencia)\b",
    "chair": rf"^{_RANK}(?:speaker|chair(?:man|woman|person)?|presiding officer|convener|llywydd|voorzitter"
    r"|(?:vice|vize)?(?:president(?:en|e|a)?|prasident(?:in)?)|talman(?:nen)?|ceann comhairle|cheann comhairle"
    rf"|ch?athaoirleach(?: gniomhach)?){_ORDINAL}(?:{_ASSEMBLY}| of (?:ways and means|committees|the (?:ncop|senate"
    rf"|house|national (?:assembly|council of provinces))))?$|\bin the chair$|^secretari[oa]{_ORDINAL}{_ASSEMBLY}?$"
    r"|^vocal en funcion",
}
_HONORIFICS = re.compile(
    r"^(?:(?:the|rt|right|hon|honourable|mr|mrs|ms|miss|mdm|madam|dr|prof|professor|assoc|asst|sir|dame|rev|deputy"
    r"|senator|el|la|o|a|senora?|sra?|don|dona|dna|mme|herr|frau|er|de-heer|mevrouw)-)+(?=[^-]+-)"
)
_CROWD = re.compile(
    r"^(?:(?:some|several|an?|the|hon|honourable|noble|government|opposition|other|varios|un|una|une|des"
    r"|plusieurs|many|two|labor|labour|coalition) )*"
    r"(?:members?|lords?|deputy|deputies|senators?|voices?|voix|deputee?s?|diputad[oa]s?|unknown)$"
)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]?")
_DIRECTIONS = re.compile(
    r"\[\s*(?:[^\W\da-z_]|\.\.\.|…)[^\[\]\n]{0,100}\]"
    r"|\((?i:laughter|applause|interruptions?|interjections?|aplausos|risas|rumores|protestas|pausa|beifall"
    r"|applaudissements)\b[^()\n]{0,100}\)"
)
_UNKNOWN_ID = re.compile(r"(?:.*/)?(?:-\d+(?:\.0)?|unknown|unidentified|none|null)|n/a|[-?]*", re.IGNORECASE)
_LABEL = re.compile(r"([^\W\da-z_][^:.!?,]{0,10}\.? ?[^:.!?,]{1,60}?)(?::\s*|\s(interject(?:ing|ed)|rose)[\s.—–-]*$)")
_TITLE = re.compile(r"(?:Mr|Mrs|Ms|Miss|Mdm|Dr|Sir|Dame|Senator|Deputy|Lord|Baroness|Hon|M|Mme|Sr|Sra)\.?")
_REACTION = re.compile(r"\((?i:zuruf|zwischenruf|heiterkeit|lachen|rires|exclamations|murmullos)[^()\n]{0,300}\)")
_BRACKETED_HECKLE = re.compile(r"\([^()]{1,80}:.*\)")
_NOT_A_SEAT = re.compile(r"[^a-z]*|.{0,4}|[^A-ZÀ-Þ].*|.*[/\d].*|Ind[eé]pend.*|Conservative|Labou?r|Liberal.*|Green")


class Speaker(NamedTuple):
    """A parsed speaker line. `id` is made from the name. `role` is None where the line shows no office."""

    id: str
    name: str
    role: Role | None
    constituency: str | None = None


@lru_cache(maxsize=4096)
def role_of(office: str) -> Role | None:
    """The role that goes with an office, such as `Minister for Housing`, if the office is a known one."""
    words = slug(office[:300]).replace("-", " ")
    return next((role for role, pattern in _OFFICES.items() if re.search(pattern, words)), None)


@lru_cache(maxsize=4096)
def parse_speaker(line: str) -> Speaker | None:
    """Read `Name (Constituency)`, `Office (Name)`, `Name (Office)` or `Name, Office`. None for a crowd or nobody."""
    line = re.sub(r"^\d+\.(\d+\s)?\s*", "", one_line(line[:300])).rstrip(":")
    outside = one_line(_BRACKETS.sub("", line)) or line.strip("[]()")
    inside = [part.strip() for part in _BRACKETS.findall(line) if part.strip() not in ("", outside)]
    name, _, office = outside.partition(", ")
    role = None if role_of(name) else role_of(office)
    if not role and (role := role_of(outside)):
        name = next((part for part in reversed(inside) if not role_of(part)), outside)
    elif not role:
        name, role = outside, next(filter(None, map(role_of, inside)), None)
    if not slug(name) or is_crowd(name):
        return None
    places = (part.partition(",")[0] for part in inside if name == outside and not role_of(part))
    seat = next((place for place in places if not _NOT_A_SEAT.fullmatch(place)), None)
    return Speaker(_HONORIFICS.sub("", slug(name)), name, role, seat)


def is_crowd(name: str) -> bool:
    """Whether a speaker's label names nobody, as `Some hon. members` does."""
    return bool(_CROWD.match(slug(name[:300]).replace("-", " ")))


@lru_cache(maxsize=4096)
def is_unknown(identifier: str) -> bool:
    """Whether an id is a placeholder for an unknown speaker, such as -1."""
    return bool(_UNKNOWN_ID.fullmatch(identifier))


def without_directions(text: str) -> str:
    """Speech without `[Interruption.]` and the like. A long bracket is a translation or a quotation, and stays."""
    if "[" not in text and "(" not in text:
        return text.strip()
    bare, count = _DIRECTIONS.subn("", text)
    return "\n".join(lines_of(bare)) if count else text.strip()


def without_heckles(text: str, speaker: str | None) -> str:
    """Speech without the lines that the record gives to others, as in `Opposition members: Shame!`."""
    first, *lines = text.split("\n")
    kept = [first]  # a speech may open with `Mr Speaker:`
    for line in lines:
        label = (":" in line[:90] or len(line) < 90) and _LABEL.match(line)
        if not label or not _is_speaker_label(label[1]):
            kept += [] if _BRACKETED_HECKLE.fullmatch(line) else [line]
        elif (
            not label[2] and not is_crowd(label[1]) and slug(label[1]).split("-")[-1] in slug(speaker or "").split("-")
        ):
            kept.append(line[label.end() :])
    bare = _REACTION.sub("", "\n".join(kept))
    return text if bare == text else "\n".join(lines_of(bare))


def _is_speaker_label(label: str) -> bool:
    if is_crowd(label) or role_of(label) == "chair":
        return True
    words = _BRACKETS.sub("", label).split()
    return 1 < len(words) < 7 and bool(_TITLE.fullmatch(words[0])) and all(word[0].isupper() for word in words)


def roster_of(speeches: Iterable[Row]) -> Iterator[Row]:
    """A roster row for each member or minister who speaks, with the party and constituency that the record gives."""
    people: dict[str, Row] = {}
    for location, speech in speeches:
        if speech["role"] != "guest" and (speech["role"] != "chair" or speech.get("party")):
            fields = {"name": speech.get("mp_name"), **{name: speech.get(name) for name in ("party", "constituency")}}
            person = people.setdefault(speech["mp_id"], (location, {"id": speech["mp_id"]}))[1]
            person.update({name: value for name, value in fields.items() if value})
    yield from people.values()


class MinisterTracker(set[str]):
    """The ids of those who have spoken for the government. Transcripts give an office once, then only the name."""

    def role(self, mp_id: str, stated: Role | None) -> Role:
        if stated == "government":
            self.add(mp_id)
        return stated or ("government" if mp_id in self else "member")
