"""The language that each person has chosen, and so that of the messages which go to them."""

import sqlalchemy as sa

from streamfilter.inbox import staff
from streamfilter.inbox.database import Database
from streamfilter.inbox.offices import Ids
from streamfilter.inbox.tables import people


def choose_language(database: Database, email: str, language: str | None) -> None:
    with database.writing() as connection:
        connection.execute(people.update().filter_by(email=email).values(language=language))


def language_of(connection: sa.Connection, address: str) -> str | None:
    chosen: str | None = connection.scalar(sa.select(people.c.language).filter_by(email=address.lower()))
    return chosen


def language_for(connection: sa.Connection, ids: Ids, address: str | None, owner: str | None) -> str | None:
    """That of a subscription: its address's, or its owner's. Without an owner, one that the whole office chose."""
    if address and (chosen := language_of(connection, address)):
        return chosen
    readers = [one for one in staff.of_office(connection, ids) if one.signed_in and owner in (None, one.token_id)]
    languages = {one.language for one in readers}
    return languages.pop() if len(languages) == 1 else None
