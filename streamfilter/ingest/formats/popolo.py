"""Popolo JSON, in which TheyWorkForYou (`people.json`) and many others list their members."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from streamfilter.errors import RecordError
from streamfilter.events import RosterEntry
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.report import ListOfPersons
from streamfilter.ingest.tenure import Term, in_office


def read_popolo(popolo: dict[str, Any], context: Context) -> list[Row]:
    """The roster's rows. For any other reading, the people are remembered and the file is skipped."""
    try:
        people = list(_people(popolo))
    except (AttributeError, KeyError, TypeError):
        raise RecordError("it has `persons`, but not as Popolo lays them out") from None
    if context.record is RosterEntry:
        return people
    context.add_people(people)
    raise ListOfPersons


def _people(popolo: dict[str, Any]) -> Iterator[Row]:
    terms: defaultdict[str, list[Term]] = defaultdict(list)
    aliases: defaultdict[str, list[str]] = defaultdict(list)
    for seat in popolo.get("memberships", ()):
        if person := seat.get("person_id"):
            terms[person].append(Term.of(seat.get("start_date"), seat.get("end_date")))
            # Old transcripts name a speaker by the membership.
            aliases[person] += [seat["id"]] if "id" in seat else []
    for person in popolo["persons"]:
        if "redirect" in person:
            aliases[person["redirect"]].append(person["id"])
    for number, person in enumerate(popolo["persons"], 1):
        if "redirect" not in person:
            fields = {"id": person["id"], "name": _name(person), "aliases": aliases[person["id"]]}
            yield f"person {number}", fields | in_office(terms[person["id"]])


def _name(person: dict[str, Any]) -> str | None:
    names = [name for name in person.get("other_names", ()) if name.get("note") == "Main"] or [person]
    latest = max(names, key=lambda name: name.get("end_date", "9999"))
    parts = ("honorific_prefix", "lordname") if latest.get("lordname") else ("given_name", "family_name")
    return latest.get("name") or " ".join(filter(None, map(latest.get, parts))) or None
