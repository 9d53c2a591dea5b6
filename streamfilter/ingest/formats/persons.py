"""ParlaMint's `listPerson` and `listOrg`, in files of their own or in the header of the corpus."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.markup import XML_ID, Element, any_namespace, discard, elements, line_of, name_of
from streamfilter.ingest.people import COMMITTEE, Kind, Membership, Organisation, Person, Term
from streamfilter.ingest.report import ListOfPersons, Skip
from streamfilter.ingest.sources import Source, place_of

_MINISTERS = ("minister", "primeMinister", "deputyMinister", "ministerDelegate", "secretaryOfState")
_NOT_MEMBERS = ("candidateMP", "candidateChairman", "observer")
_NAME_PARTS = any_namespace("forename nameLink surname")
# An organisation's kind shows in its `role`, or without the `listOrg` in its id. Tried in this order.
_KINDS: dict[Kind, re.Pattern[str]] = {
    "government": re.compile(r"(?i:(?:^|[.-])(?:gov|ministry))|^Go[A-Z]{2}$"),
    "other": re.compile(r"friendship|working|delegation|institution|^ngo|^republic|international|european", re.I),
    "committee": COMMITTEE,
    "party": re.compile(r"party", re.IGNORECASE),
    "group": re.compile(r"group|grupo|fraction|coalition", re.IGNORECASE),
    "constituency": re.compile(r"\bconst(ituenc\w+)?\b", re.IGNORECASE),
}
_CHAMBERS = ("parliament", "senate", "chamberOfThePeople", "chamberOfTheNations")


def roster(source: Source, context: Context) -> Iterator[Row]:
    context.lists_seen.add(source.path and source.path.resolve())
    if not _read(source.stream, source.place, context):
        raise Skip("it lists no persons")
    if source.path and (corpus := source.path.name.removesuffix("-listPerson.xml")) != source.path.name:
        for name in (f"{corpus}-listOrg.xml", f"{corpus}.xml"):
            read_beside(source.path.resolve().with_name(name), context)
    raise ListOfPersons


documents = interventions = roster


def read_beside(path: Path, context: Context) -> None:
    """Read a part of the corpus that the user did not name, if it is there."""
    if path not in context.lists_seen:
        context.lists_seen.add(path)
        with suppress(OSError, RecordError), path.open("rb") as stream:
            _read(stream, str(path), context)


def _read(stream: IO[bytes], file: str, context: Context) -> bool:
    """Add a file's persons and organisations to the context, and say whether it had any."""
    found = False
    for element in elements(stream, any_namespace("person org setting u")):
        found = found or name_of(element) in ("person", "org")
        if name_of(element) == "person":
            add_person(element, file, context)
        elif name_of(element) == "org":
            context.people.organisations[element.get(XML_ID, "")] = _organisation(element)
        elif name_of(element) == "setting" and (period := element.find("{*}date[@to]")) is not None:
            context.people.corpus_end = Term.of(None, period.get("to")).end
        discard(element)
    return found


def add_person(element: Element, file: str, context: Context) -> None:
    """Add one `person` and their affiliations to the context."""
    person = Person(place_of(file, element.sourceline), element.get(XML_ID, ""), _name(element))
    addresses = [*element.iter("{*}email"), *(i for i in element.iter("{*}idno") if "email" in i.values())]
    person.emails = [line_of(address).removeprefix("mailto:") for address in addresses]
    context.people.add(person)
    held = context.people.memberships[person.id]
    for affiliation in element.iterchildren("{*}affiliation"):
        term = Term.of(affiliation.get("from"), affiliation.get("to"))
        body, role = affiliation.get("ref", "").removeprefix("#"), affiliation.get("role")
        if role not in _NOT_MEMBERS:
            kind = "government" if role in _MINISTERS else _kind(body) or "seat"
            name = line_of(affiliation.find("{*}orgName")) or _readable(body)
            held.append(Membership(kind, term, name, body, clipped=True))
        for label in affiliation.get("ana", "").replace("#", " ").split():
            if _kind(label) == "constituency":
                held.append(Membership("constituency", term, _readable(label), label, clipped=True))


def _kind(label: str) -> Kind | None:
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(label)), None)


def _readable(identifier: str) -> str:
    """`Green Left` for `party.Green_Left`."""
    return identifier.split(".", 1)[-1].replace("_", " ")


def _organisation(element: Element) -> Organisation:
    role = element.get("role", "")
    names = sorted(element.iterchildren("{*}orgName"), key=lambda name: name.get("full", "yes") != "yes")
    ends = [Term.of(None, term.get("to")).end for term in element.iterfind("{*}listEvent/{*}event")]
    dissolved = max(filter(None, ends)) if ends and all(ends) else None
    kind = "seat" if role in _CHAMBERS else _kind(role) or "other"
    return Organisation(kind, line_of(names[0]) if names else "", dissolved)


def _name(element: Element) -> str | None:
    if not (names := element.findall("{*}persName")):
        return None
    current = next((name for name in names if not name.get("to")), names[-1])
    parts = sorted(current.iterchildren(*_NAME_PARTS), key=lambda part: not part.tag.endswith("forename"))
    return " ".join(map(line_of, parts)) or line_of(current) or None
