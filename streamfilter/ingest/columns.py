"""The names that tables give their columns, and the search for the header."""

import csv
import re
from collections.abc import Sequence

from streamfilter.errors import SettingsError
from streamfilter.events import Document, Intervention, Record, RosterEntry
from streamfilter.events.inputs import LabelledDocument
from streamfilter.ingest.context import Context
from streamfilter.ingest.strings import column_key

HEADER_WITHIN_ROWS = 30
SEPARATORS = ",;\t|"

# For each field, the usual names, best first, spelt as `column_key` spells them.
_PERSON_ID = "mpid personid speakerid memberid repid pid bioguideid politicianid deputyid iddiputado"
_PERSON_NAME = (
    "mpname speakername membername repname fullname speaker member mp name orador oradora interviniente diputado "
    "nombre orateur intervenant nom redner sprecher spreker naam oratore talare taler"
)
_TEXT = "text speechtext speechcontent fulltext content contents body speech texto texte tekst testo inhalt"
_DATE = "date dateyyyymmdd speechdate sittingdate sessiondate meetingdate fecha datum data dato day datetime timestamp"
_TITLE = "title titulo titre titel titolo"
_SHARED = {"tags": "tags tag keywords materias etiquetas categories category", "language": "language lang idioma"}
AFFILIATIONS = {
    "party": "party partyname politicalparty politicalaffiliation partido parti partei partij partito fraktion fractie "
    "parliamentarygroup politicalgroup grupoparlamentario group grupo groupe caucus faction",
    "constituency": "constituency constituencyname riding electorate electoraldistrict circunscripcion circonscription "
    "wahlkreis kieskring collegio division state district province provincia region area",
    "committees": "committees committee committeename committeememberships comisiones comision commissions commission "
    "comites ausschusse ausschuss commissies commissioni",
    "emails": "emails email emailaddress emailaddresses officeemail mail correo correoelectronico courriel",
}
_NAMES: dict[type[Record], dict[str, str]] = {
    Intervention: {
        "id": "id speechid interventionid utteranceid uid gid basepk",
        "mp_id": _PERSON_ID,
        "mp_name": _PERSON_NAME,
        "first_name": "firstname forename givenname",
        "last_name": "lastname surname familyname",
        "text": f"{_TEXT} intervention intervencion discurso utterance transcript rede paragraph sentence",
        "date": _DATE,
        "role": "role speakerrole speakerposition speakeroffice office positionshort cargo rol",
        "chair": "chair ischair",
        "constituency": "constituency speakerconstituency riding speakerriding electorate circunscripcion wahlkreis",
        "debate_id": "debateid topicid topiccid sectionid agendaid itemid",
        "position": "position sequence speechnumber speechorder order",
        "title": f"{_TITLE} debatesubject headingminor minorheading heading3 subtopic heading2 debatetitle topic "
        "subject agenda agendaitem heading headingmajor majorheading heading1 maintopic debate asunto tema",
        **_SHARED,
        "sitting": "sitting",
        "revision": "revision",
    },
    Document: {
        "id": "id documentid docid billid reference ref identifier guid expediente",
        "title": f"{_TITLE} documenttitle shorttitle headline subject heading name asunto",
        "text": f"{_TEXT} description summary abstract question longtitle resumen",
        "date": f"{_DATE} published publicationdate datepublished pubdate",
        "url": "url link uri href enlace",
        "authors": "authors author authorids authorid sponsors sponsor",
        **_SHARED,
    },
    RosterEntry: {
        "id": f"id {_PERSON_ID}",
        "name": _PERSON_NAME,
        "first_name": "firstname forename givenname",
        "last_name": "lastname surname familyname apellidos",
        "aliases": "aliases alias otherids",
        "role": "role office position cargo",
        "role_start": "rolestart rolefrom",
        "role_end": "roleend roleto",
        "start": "start startdate from fromdate datefrom enteredhouse termstart since",
        "end": "end enddate to todate dateto lefthouse termend until",
        "interests": "interests interest topics intereses",
        **AFFILIATIONS,
    },
}
_NAMES[LabelledDocument] = _NAMES[Document] | {"relevant": "relevant", "kind": "kind"}
_KNOWN = frozenset(" ".join(names for fields in _NAMES.values() for names in fields.values()).split())
_NUMBERED = re.compile(r"^(committee|email)\d+$")
# A header needs one column from each group.
_NEEDED: dict[type[Record], tuple[tuple[str, ...], ...]] = {
    Intervention: (("text",), ("mp_id", "mp_name", "last_name")),
    Document: (("title", "text"),),
    LabelledDocument: (("title", "text"), ("relevant",)),
    RosterEntry: (("id", "name", "last_name"),),
}

Columns = dict[str, list[int]]
"""For each field, the columns that may hold it, best first."""


def check_mapping(context: Context) -> None:
    known = _NAMES[context.record]
    if unknown := sorted(set(context.options.columns) - set(known)):
        raise SettingsError(f"--column names the field {unknown[0]!r}, and the fields are: {', '.join(known)}")


def match_columns(header: Sequence[str], context: Context) -> Columns:
    """Which columns hold which fields. A column that the user mapped holds nothing else."""
    keys = [column_key(cell) if len(cell) < 100 else "" for cell in header]
    mapped = {field: [column_key(name)] for field, name in context.options.columns.items()}
    taken = {names[0] for names in mapped.values()}
    # A list may be spread over columns such as `Committee 1` and `Committee 2`.
    keys = [key if key in taken else _NUMBERED.sub(r"\1", key) for key in keys]
    if _KNOWN.isdisjoint(keys) and taken.isdisjoint(keys):  # as with nearly every line of a text file
        return {}
    usual = {f: [n for n in names.split() if n not in taken] for f, names in _NAMES[context.record].items()}
    return {
        field: found
        for field, names in (usual | mapped).items()
        if (found := [at for name in names if name in keys for at, key in enumerate(keys) if key == name])
    }


def missing_columns(columns: Columns, context: Context) -> list[str]:
    """The fields that a header must have, and lacks."""
    needed = (*((field,) for field in context.options.columns), *_NEEDED[context.record])
    return list(dict.fromkeys(group[0] for group in needed if not any(field in columns for field in group)))


def explain_missing(columns: Columns, header: Sequence[str], context: Context) -> str:
    missing = missing_columns(columns, context) or ["text"]
    found = ", ".join(cell[:40] for cell in header[:30] if cell)
    return (
        f"no column was found for {' or '.join(missing)}{f' among: {found}' if found else ''}. "
        f"Name it, as in --column {missing[0]}=NAME"
    )


def find_header(rows: Sequence[Sequence[str]], context: Context) -> tuple[int, Columns]:
    """The index of the row that names most fields, and its columns. Titles and notes may come before it."""
    matches = [match_columns(row, context) for row in rows] or [{}]
    best = max(range(len(matches)), key=lambda i: (not missing_columns(matches[i], context), len(matches[i])))
    return best, matches[best]


def find_separator(head: str, context: Context) -> tuple[str, Columns]:
    """The separator under which the start of a file has the best header."""
    lines = head.splitlines()[:HEADER_WITHIN_ROWS]
    found = {}
    for separator in SEPARATORS:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]
        index, columns = find_header(rows, context)
        found[separator] = (len(columns), len(rows[index]) if rows else 0), columns
    best = max(found, key=lambda separator: found[separator][0])
    return best, found[best][1]


def looks_like_table(head: str, context: Context) -> bool:
    """Whether text under an unhelpful file name starts with a header."""
    columns = find_separator(head, context)[1]
    return len(columns) > 1 and not missing_columns(columns, context)
