"""The XML lists of TheyWorkForYou and OpenAustralia: `people.xml`, and the files of seats and of ministers."""

from collections.abc import Iterator

from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.markup import Element, any_namespace, discard, elements, name_of
from streamfilter.ingest.people import COMMITTEE, Membership, Person, Term
from streamfilter.ingest.report import ListOfPersons, Skip
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import role_of

LISTED = any_namespace("person member lord moffice")


def roster(source: Source, context: Context) -> Iterator[Row]:
    found = False
    for element in elements(source.stream, LISTED):
        found |= add_listed(element, source, context)
        discard(element)
    raise ListOfPersons if found else Skip("it lists no persons")


documents = interventions = roster


def add_listed(element: Element, source: Source, context: Context) -> bool:
    """Add a person, a seat or a post to the context. False for another element of that name, such as a vote."""
    people, place, identifier = context.people, source.at(element.sourceline), element.get("id", "")
    term = Term.of(element.get("fromdate"), element.get("todate"))
    if name_of(element) == "person":
        offices = [office.get("id", "") for office in element.iterchildren("office")]
        former = element.find("office[@current='yes']") is None
        people.add(Person(place, identifier, element.get("latestname"), offices, former=former))
    elif not element.get("fromdate"):
        return False
    elif name_of(element) == "moffice":
        held, body = people.memberships[element.get("matchid", "")], element.get("dept", "")
        if COMMITTEE.search(body):
            held.append(Membership("committee", term, body))
        elif role_of(element.get("position", "")) == "government":
            held.append(Membership("government", term))
    else:
        name = " ".join(filter(None, map(element.get, ("firstname", "forenames", "lastname", "lordname"))))
        people.add(Person(place, identifier, name or None, provisional=True))
        people.memberships[identifier] += [
            Membership("seat", term),
            Membership("party", term, element.get("party") or element.get("affiliation", "")),
            Membership("constituency", term, element.get("constituency") or element.get("division", "")),
        ]
    return True
