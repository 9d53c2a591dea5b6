"""Popolo JSON, in which TheyWorkForYou (`people.json`, `ministers.json`) and many others list their members."""

from collections.abc import Iterator
from typing import Any, NoReturn

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context
from streamfilter.ingest.people import COMMITTEE, Kind, Membership, Organisation, People, Person, Term
from streamfilter.ingest.report import ListOfPersons
from streamfilter.ingest.sources import Source
from streamfilter.ingest.speakers import role_of

_Object = dict[str, Any]
_CLASSES: dict[str, Kind] = {"party": "party", "faction": "group", "caucus": "group", "executive": "other"}


def read_popolo(popolo: _Object, source: Source, context: Context) -> NoReturn:
    """Add the file's people to the context."""
    try:
        _read(popolo, source, context.people)
    except (AttributeError, KeyError, TypeError):
        raise RecordError("it has `persons` or `memberships`, but not as Popolo lays them out") from None
    raise ListOfPersons


def _read(popolo: _Object, source: Source, people: People) -> None:
    for organisation in popolo.get("organizations", ()):
        name, stated = organisation.get("name") or "", (organisation.get("classification") or "").lower()
        kind = "committee" if COMMITTEE.search(stated or name) else _CLASSES.get(stated.rpartition(" ")[2])
        if kind:
            people.organisations[str(organisation["id"])] = Organisation(kind, name)
    listed = {(part, str(item["id"])): item for part in ("posts", "areas", "events") for item in popolo.get(part, ())}
    memberships = list(popolo.get("memberships", ()))
    persons = {}
    for number, person in enumerate(popolo.get("persons", ()), 1):
        if "redirect" not in person:
            identifier = str(person["id"])
            persons[identifier] = Person(source.at(f"person {number}"), identifier, _name(person), [], _emails(person))
            memberships += [own | {"person_id": identifier} for own in person.get("memberships", ())]
    for person in popolo.get("persons", ()):
        if person.get("redirect") in persons:
            persons[person["redirect"]].aliases.append(person["id"])
    for membership in memberships:
        if identifier := str(membership.get("person_id") or ""):
            people.memberships[identifier] += _memberships(membership, listed)
            if identifier in persons and "id" in membership:  # old transcripts name a speaker by the membership
                persons[identifier].aliases.append(str(membership["id"]))
    for person in persons.values():
        people.add(person)


def _memberships(membership: _Object, listed: dict[tuple[str, str], _Object]) -> Iterator[Membership]:
    """What one Popolo membership says: a seat also names the party and the constituency."""

    def linked(owner: _Object, name: str, part: str) -> _Object:
        return owner.get(name) or listed.get((part, str(owner.get(f"{name}_id"))), {})

    period, post = linked(membership, "legislative_period", "events"), linked(membership, "post", "posts")
    term = Term.of(*(membership.get(side) or period.get(side) for side in ("start_date", "end_date")))
    body = str(membership.get("organization_id") or post.get("organization_id") or "")
    origin = membership.get("source") or ""  # how TheyWorkForYou tells posts from seats
    if COMMITTEE.search(f"{body} {origin}"):
        yield Membership("committee", term, _readable(body), body)
    elif origin.endswith("governmentpost") or role_of(membership.get("role") or "") == "government":
        yield Membership("government", term)
    elif not origin.endswith("post"):
        yield Membership("seat", term, organisation=body)
    if party := str(membership.get("on_behalf_of_id") or ""):
        yield Membership("party", term, _readable(party), party)
    if area := linked(membership, "area", "areas") or linked(post, "area", "areas"):
        yield Membership("constituency", term, area.get("name") or "")


def _readable(identifier: str) -> str:
    """`Rural Affairs` for `committee/rural-affairs`, where the file does not name the organisation."""
    return identifier.rpartition("/")[2].replace("-", " ").replace("_", " ").title()


def _emails(person: _Object) -> list[str]:
    details = [detail["value"] for detail in person.get("contact_details", ()) if detail.get("type") == "email"]
    return [person.get("email") or "", *details]


def _name(person: _Object) -> str | None:
    names = [name for name in person.get("other_names", ()) if name.get("note") == "Main"] or [person]
    latest = max(names, key=lambda name: name.get("end_date", "9999"))
    parts = ("honorific_prefix", "lordname") if latest.get("lordname") else ("given_name", "family_name")
    return latest.get("name") or " ".join(filter(None, map(latest.get, parts))) or None
