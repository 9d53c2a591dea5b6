"""ParlaMint's `listPerson`."""

import re
from collections.abc import Iterator
from typing import IO

from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.markup import XML_ID, Element, any_namespace, discard, elements, line_of
from streamfilter.ingest.report import ListOfPersons
from streamfilter.ingest.sources import Source
from streamfilter.ingest.tenure import Term, in_office

_MINISTERS = ("minister", "primeMinister", "deputyMinister", "ministerDelegate", "secretaryOfState")
_GOVERNMENT = re.compile(r"(?i:(?:^|[#.-])(?:gov|ministry))|#Go[A-Z]{2}$")
_PARTY = re.compile(r"party|group|grupo|fraction|coalition", re.IGNORECASE)
_NAME_PARTS = any_namespace("forename nameLink surname")


def roster(source: Source, context: Context) -> Iterator[Row]:
    return people(source.stream)


def interventions(source: Source, context: Context) -> Iterator[Row]:
    context.lists_seen.add(source.path and source.path.resolve())
    context.add_people(people(source.stream))
    raise ListOfPersons


documents = interventions


def people(stream: IO[bytes]) -> Iterator[Row]:
    for element in elements(stream, any_namespace("person")):
        yield person(element)
        discard(element)


def person(element: Element) -> Row:
    """The roster's row for one `person`. Dates in office are those of seats and government posts, not of parties."""
    terms, roles = [], []
    for affiliation in element.iterchildren("{*}affiliation"):
        term, body = Term.of(affiliation.get("from"), affiliation.get("to")), affiliation.get("ref", "")
        if affiliation.get("role") in _MINISTERS or _GOVERNMENT.search(body):
            roles.append(term)
            terms.append(term)
        elif any(term) and not _PARTY.search(body):
            terms.append(term)
    # An undated post beside dated ones repeats them, and does not make a minister for life.
    roles = [term for term in roles if any(term)] or roles
    return element.sourceline, {
        "id": element.get(XML_ID),
        "name": _name(element),
        "roles": [{"role": "government", **term._asdict()} for term in dict.fromkeys(roles)],
        **in_office([term for term in terms if any(term)]),
    }


def _name(element: Element) -> str | None:
    if not (names := element.findall("{*}persName")):
        return None
    current = next((name for name in names if not name.get("to")), names[-1])
    parts = sorted(current.iterchildren(*_NAME_PARTS), key=lambda part: not part.tag.endswith("forename"))
    return " ".join(map(line_of, parts)) or line_of(current) or None
