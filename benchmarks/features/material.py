"""Speeches, documents, rosters and rules in any number, made from the text of a real corpus."""

import datetime as dt
import gzip
import re
import zlib
from collections import Counter
from itertools import count, islice
from pathlib import Path
from random import Random

import orjson

from streamfilter.events import Document, Preferences, RosterEntry

SPEAKERS = 120
_CHARACTERS, _LONG_CHARACTERS = 2000, 60_000
_RULES = "{}", "{} {}", '"{} {}"', "{} AND {}", "{}*", "({} OR {}) AND {}", "{} NOT {}"


class Material:
    """The same arguments always give the same records. Members are `seat-0`, `seat-1` and so on."""

    def __init__(self, corpus: Path) -> None:
        self._corpus = corpus
        texts = [speech["text"] for speech in islice(self._read(), 8000)]
        self.text = " ".join(texts)
        uses = Counter(re.findall(r"\b[a-z]{5,}\b", self.text))
        self.common_words = [word for word, _ in uses.most_common(200)]
        self.rare_words = [word for word, times in uses.items() if 2 <= times <= 20]

    def speeches(self, number: int, speakers: int = SPEAKERS) -> list[dict]:
        """The corpus's first speeches. For more `speakers`, each one's debates are shared among several seats."""
        seats, found = {}, []
        for speech in islice(self._read(), number):
            seat = seats.setdefault(speech["mp_id"], len(seats)) % SPEAKERS
            seat += SPEAKERS * (zlib.crc32(speech["debate_id"].encode()) % (speakers // SPEAKERS))
            found.append(speech | {"mp_id": f"seat-{seat}", "mp_name": None})
        return found

    def documents(self, number: int, series: str = "paper") -> list[Document]:
        """Today's papers, of 2 KB each. One in a hundred is 30 times as long."""
        random = Random(series)
        return [
            Document(
                id=f"{series}-{n}",
                title=self.cut(110, random),
                text=f"HC {n}. {self.cut(_CHARACTERS if n % 100 else _LONG_CHARACTERS, random)}",
                date=dt.date.today(),
                tags=[f"body:{n % 30}"],
            )
            for n in range(number)
        ]

    def roster(self, number: int) -> list[RosterEntry]:
        random = Random(0)
        return [
            RosterEntry(
                id=f"seat-{n}",
                name=" ".join(random.sample(self.rare_words, 2)).title(),
                aliases=[f"former-seat-{n}"] * (n % 4 == 0),
                party=f"Party {n % 8}",
                committees=[f"Committee {n // 15}"],
                emails=[f"office@seat-{n}.example"],
            )
            for n in range(number)
        ]

    def preferences(self, offices: int, each: int) -> list[Preferences]:
        """A quarter of each office's entries are interests, a quarter are mutes, and the rest always send."""
        random, shapes, quarter = Random(0), count(), each // 4

        def rules(number):
            return [
                _RULES[next(shapes) % len(_RULES)].format(*random.sample(self.rare_words, 3)) for _ in range(number)
            ]

        return [
            Preferences(
                mp_id=f"seat-{n}",
                interests=rules(quarter),
                mute_words=rules(quarter),
                always_words=rules(each - 2 * quarter),
            )
            for n in range(offices)
        ]

    def cut(self, characters: int, random: Random) -> str:
        start = random.randrange(len(self.text) - characters)
        return self.text[start : start + characters].partition(" ")[2].rpartition(" ")[0]

    def _read(self):
        """The corpus over and over, under fresh ids."""
        for turn in count():
            with gzip.open(self._corpus) as lines:
                for speech in map(orjson.loads, lines):
                    yield speech | {name: f"{speech[name]} {turn}" for name in ("id", "debate_id")}
