"""Who speaks, and in what role, from the way that a transcript introduces them."""

import re
from functools import lru_cache
from typing import NamedTuple

from streamfilter.events import Role
from streamfilter.ingest.strings import lines_of, one_line, slug

_RANK = r"(?:(?:the|an|a|de|el|la|le|o|mr|mrs|madam|mdm|m|mme|senora?|acting|deputy|temporary|assistant|principal|first"
_RANK += r"|second|third|lord|house|leas|vice|hon|sr|sra) )*"
_ORDINAL = r"(?: (?:primer[oa]?|segund[oa]|tercer[oa]?|cuart[oa]|en funciones|accidental))*"
_ASSEMBLY = r"(?: (?:del? ?)?(?:la |al )?(?:parlament|comis|mesa|congreso|senado|camara$|sesion).*)"
# Patterns over lower-case words without accents, tried in this order.
_OFFICES: dict[Role, str] = {
    "member": r"\bshadow\b|\bopposition\b|\bchair\w* of the committee (for|on)\b"
    r"|^(member|regular|mp|diputad[oa]|representant|senator|nominated member)$",
    "guest": r"^(guest|witness|invitad[oa]|(the )?clerk.*)$|^consejer[oa] (mayor|delegad[oa]|del consejo)",
    "government": r"\b(?:\w*minist(?:er|re|ro|ra|eren|erin)|government$|secretary of state"
    r"|secretary to the treasury"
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
    r"^(?:(?:some|several|an?|the|hon|honourable|noble|government|opposition|other|varios|un|una) )*"
    r"(?:members?|lords?|deputy|deputies|senators?|voices?|diputad[oa]s?|unknown)$"
)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]?")
_DIRECTIONS = re.compile(
    r"\[\s*(?:[^\W\da-z_]|\.\.\.|…)[^\[\]\n]{0,100}\]"
    r"|\((?i:laughter|applause|interruptions?|interjections?|aplausos|risas|rumores|protestas|pausa|beifall"
    r"|applaudissements)\b[^()\n]{0,100}\)"
)


class Speaker(NamedTuple):
    """A parsed speaker line. `id` is made from the name. `role` is None where the line shows no office."""

    id: str
    name: str
    role: Role | None


@lru_cache(maxsize=4096)
def role_of(office: str) -> Role | None:
    """The role that goes with an office, such as `Minister for Housing`, if the office is a known one."""
    words = slug(office[:300]).replace("-", " ")
    return next((role for role, pattern in _OFFICES.items() if re.search(pattern, words)), None)


@lru_cache(maxsize=4096)
def parse_speaker(line: str) -> Speaker | None:
    """Read `Name (Constituency)`, `Office (Name)`, `Name (Office)` or `Name, Office`. None for a crowd or nobody."""
    line = re.sub(r"^\d+\.\s*", "", one_line(line[:300])).rstrip(":")
    outside = one_line(_BRACKETS.sub("", line)) or line.strip("[]()")
    inside = [part.strip() for part in _BRACKETS.findall(line) if part.strip() not in ("", outside)]
    name, _, office = outside.partition(", ")
    role = None if role_of(name) else role_of(office)
    if not role and (role := role_of(outside)):
        name = next((part for part in reversed(inside) if not role_of(part)), outside)
    elif not role:
        name, role = outside, next(filter(None, map(role_of, inside)), None)
    spelt = slug(name)
    if not spelt or _CROWD.match(spelt.replace("-", " ")):
        return None
    return Speaker(_HONORIFICS.sub("", spelt), name, role)


def without_directions(text: str) -> str:
    """Speech without `[Interruption.]` and the like. A long bracket is a translation or a quotation, and stays."""
    if "[" not in text and "(" not in text:
        return text.strip()
    bare, count = _DIRECTIONS.subn("", text)
    return "\n".join(lines_of(bare)) if count else text.strip()


class MinisterTracker(set[str]):
    """The ids of those who have spoken for the government. Transcripts give an office once, then only the name."""

    def role(self, mp_id: str, stated: Role | None) -> Role:
        if stated == "government":
            self.add(mp_id)
        return stated or ("government" if mp_id in self else "member")
