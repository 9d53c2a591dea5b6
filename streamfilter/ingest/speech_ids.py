"""Keeping different speeches apart when their ids are only counts, such as the row numbers of two tables."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from streamfilter.events import Intervention
from streamfilter.ingest.report import Report
from streamfilter.ingest.strings import digest

SERIAL = re.compile(r"(?:[^\W\d]{0,4}[-_ ]?\d{1,7}|.*/w(?:rans|ms)/[\d-]{10}\.\d+\.\d+)(?=$|~[0-9a-f]{16}$)")
"""An id that another source may use too: `17`, `Q17`, or the column and line of either House's written answers."""
RENAMED = "another record already has this id, so a mark was added to it"
_TELLING_CHARACTERS = 100
"""A shorter text, such as the opening of a sitting, may be said again word for word."""


def _evidence(serial: str, speech: Mapping[str, Any]) -> dict[str, int]:
    """Hashes that a speech shares with a correction of it, by the kind of correction."""
    text, day, speaker = speech.get("text", ""), str(speech.get("date")), speech.get("mp_id")
    occasion = speaker, day, speech.get("debate_id"), speech.get("title")
    found = {
        "sitting": speech.get("sitting") and (serial, speech["sitting"]),
        "renumbered": (text, speaker, day),
        "text": (serial, text, len(text) < _TELLING_CHARACTERS and day),
        "opening": (serial, occasion, text[:40]),
        "ending": (serial, occasion, text[-40:]),
        "occasion": any(map(speech.get, ("date", "debate_id", "title"))) and (serial, occasion),
        "day": (serial, day),
    }
    return {kind: hash((kind, parts)) for kind, parts in found.items() if parts}


class SerialSpeeches:
    """The speeches that have serial ids, to be found by what a correction leaves alone."""

    def __init__(self) -> None:
        self.hashes: dict[str, tuple[int, ...]] = {}
        self._ids: dict[int, str] = {}

    def add(self, identifier: str, speech: Mapping[str, Any]) -> None:
        """Add a speech, unless its id is no serial."""
        if serial := SERIAL.match(identifier):
            self.put(identifier, tuple(_evidence(serial[0], speech).values()))

    def put(self, identifier: str, hashes: tuple[int, ...]) -> None:
        self.hashes[identifier] = hashes
        self._ids.update(dict.fromkeys(hashes, identifier))

    def find(self, wanted: int | None) -> str | None:
        identifier = self._ids.get(wanted or 0)
        return identifier if wanted in self.hashes.get(identifier or "", ()) else None


class SpeechIds:
    """Gives a speech the id of the one that it corrects, and otherwise an id that no other has."""

    def __init__(self, report: Report, published: Callable[[], SerialSpeeches]) -> None:
        self._report, self._published, self._read = report, published, SerialSpeeches()

    def settle(self, speech: Intervention, row: Mapping[str, Any]) -> Intervention:
        """The speech under its final id. One stated in JSON is kept, unless it is the number of another day's."""
        stated = row.get("id_kind") == "stated"
        if not SERIAL.fullmatch(speech.id) or (stated and not (speech.id.isdigit() and speech.date)):
            return speech
        evidence, published = _evidence(speech.id, vars(speech)), self._published()
        earlier: tuple[str, ...]
        if stated:
            evidence["undated"] = hash(("day", (speech.id, "None")))
            here = earlier = ("sitting", "day", "text", "undated")
        else:
            here = ("sitting", "text", "opening", "ending")
            earlier = ("sitting", "text", "renumbered", "opening", "ending", "occasion")
        read = (self._read.find(evidence.get(kind)) for kind in here)
        old = (found for kind in earlier if (found := published.find(evidence.get(kind))) not in self._read.hashes)
        identifier = next(filter(None, read), None) or next(filter(None, old), None)
        if not identifier and (speech.id in self._read.hashes or speech.id in published.hashes):
            identifier = f"{speech.id}~{digest(speech.date, speech.mp_id, speech.text)}"
            self._report.note(RENAMED, identifier)
        self._read.put(
            identifier or speech.id, tuple(evidence[kind] for kind in here if kind != "undated" if kind in evidence)
        )
        return speech.model_copy(update={"id": identifier}) if identifier and identifier != speech.id else speech
