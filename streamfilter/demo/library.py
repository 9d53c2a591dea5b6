"""What the demo's library has been up to: a roster, a bill and its amendment, and files that went nowhere."""

import datetime as dt
import io

from streamfilter.bus import Bus
from streamfilter.demo import parliament
from streamfilter.demo.topics import TOPICS
from streamfilter.documents.originals import Originals
from streamfilter.events import RosterEntry
from streamfilter.ingest import Report, Upload, read_documents
from streamfilter.ingest.publisher import Publisher
from streamfilter.members import member_message
from streamfilter.settings import Settings

_PARTIES = "Coastal League", "Country Party", "Towns Alliance"
_BILL = """Tidal Lagoon Bill
HC 1204, {date}
A Bill to provide for the generation of renewable electricity by a tidal lagoon in the estuary.
1. The harbour authority may build a tidal lagoon holding up to {turbines} turbines.
2. Before any turbine is installed, the authority must publish a study of the effect of the lagoon on the estuary.
3. The electricity that the lagoon generates must be offered first to the towns on the estuary.{more}
"""
_REVIEW = "\n4. The authority must report every year on the tidal power that it has generated."
_LETTER = (
    "Lettre des pêcheurs bretons\nNous souhaitons vous rencontrer pour parler des droits de pêche dans la Manche.\n"
)


def publish_library(bus: Bus, settings: Settings, today: dt.date) -> None:
    """Publish the roster, and some files as if they had been dropped into a watched folder."""
    bus.publish(
        member_message(
            bus.topics.members,
            RosterEntry(
                id=mp_id,
                name=name,
                party=_PARTIES[number % len(_PARTIES)],
                committees=tuple(f"{TOPICS[topic].committee} Committee" for topic in parliament.INTERESTS[mp_id]),
            ),
        )
        for number, (mp_id, name) in enumerate(parliament.MEMBERS.items())
    )
    publisher = Publisher(bus, Originals(settings), "folder")
    for name, text in (
        ("tidal-lagoon-bill.txt", _BILL.format(date=today, turbines="sixteen", more="")),
        ("tidal-lagoon-bill-v2.txt", _BILL.format(date=today, turbines="twenty", more=_REVIEW)),
        ("lettre.txt", _LETTER),
        ("petitions.jsonl", '{"id": "petition-7"}'),
    ):
        file, report = Upload(name, io.BytesIO(text.encode())), Report()
        publisher.documents(read_documents([file], report, published=publisher.documents_index))
        publisher.refusals(report)
