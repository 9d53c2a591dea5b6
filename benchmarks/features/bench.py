"""What the cases of one run share: the clock, input files, models, a broker and the running systems."""

import csv
import os
import shutil
import time
from contextlib import ExitStack
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from random import Random

import orjson

from benchmarks.features.material import SPEAKERS, Material
from benchmarks.features.system import System
from streamfilter.events import Record
from tests.broker.cluster import Cluster
from tests.postgres import Postgres

DOCUMENTS, SPEECHES, MEMBERS, RULES_EACH = 2000, 3000, 650, 4
"""The usual system."""


def processor_time() -> float:
    """Of this process and of the commands that it has run."""
    return time.process_time() + sum(os.times()[2:4])


class Bench(ExitStack):
    """Everything is made when a case first needs it, so a subset of the cases pays for no more than its own."""

    def __init__(self, corpus: Path, folder: Path, *, scale: float, cpu: bool, postgres: bool) -> None:
        super().__init__()
        self.material, self.scale, self._folder, self._numbers = Material(corpus), scale, folder, count()
        self._clock = processor_time if cpu else time.perf_counter
        self._postgres = self.enter_context(Postgres()) if postgres else None
        self.trained, self.system, self.on_kafka = map(cache, (self._trained, self._system, self._on_kafka))

    def timed(self, work, *arguments, **options) -> float:
        started = self._clock()
        work(*arguments, **options)
        return self._clock() - started

    def path(self, suffix: str = "") -> Path:
        return self._folder / f"{next(self._numbers)}{suffix}"

    def jsonl(self, records) -> Path:
        lines = (one.dump() if isinstance(one, Record) else orjson.dumps(one) for one in records)
        (path := self.path(".jsonl")).write_bytes(b"\n".join(lines))
        return path

    def table(self, records, *columns: str) -> Path:
        with (path := self.path(".csv")).open("w", newline="", encoding="utf-8") as file:
            rows = ([dict(one).get(column) for column in columns] for one in records)
            cells = ([";".join(cell) if isinstance(cell, tuple) else cell for cell in row] for row in rows)
            csv.writer(file).writerows([columns, *cells])
        return path

    def text_files(self, number: int) -> Path:
        (folder := self.path()).mkdir()
        for document in self.material.documents(number, "file"):
            (folder / f"{document.id}.txt").write_text(f"{document.title}\n\n{document.text}")
        return folder

    def speech_files(self, number: int) -> Path:
        (folder := self.path()).mkdir()
        for n in range(number):
            speech = {"id": f"speech-{n}", "mp_id": "seat-1", "text": self.material.cut(2000, Random(n))}
            (folder / f"{n}.json").write_bytes(orjson.dumps(speech))
        return folder

    def empty(self, *, kafka: bool = False, model: Path | None = None) -> System:
        """A new system, with a copy of this model store."""
        folder = self.path()
        if model:
            shutil.copytree(model, folder / "models")
        settings = {"data_dir": folder, "kafka": self._brokers if kafka else None, "topic_prefix": f"s{folder.name}."}
        database = self._postgres and self._postgres.create_database()
        return self.enter_context(System(self.timed, **settings, database_url=database))

    @property
    def model(self) -> Path:
        """The store of the usual model."""
        return self.trained(SPEECHES, SPEAKERS)[0]

    def _trained(self, speeches: int, speakers: int) -> tuple[Path, float]:
        """A model store, and the seconds that `train` took."""
        system, corpus = self.empty(), self.jsonl(self.material.speeches(speeches, speakers))
        return Path(system.settings.models_location), system.command("train", corpus)

    def _system(self, times: int) -> System:
        """A system with this many times the usual members, rules, speakers, speeches, documents and notifications.

        Its documents are routed before the further members join, or it would have the square of the notifications.
        """
        material, documents = self.material, round(DOCUMENTS * self.scale) * times
        system = self.empty(model=self.model)
        system.enrol(*material.roster(MEMBERS), *material.preferences(MEMBERS, RULES_EACH))
        system.route(self.jsonl(material.documents(documents)), unreadable=documents // 100)
        system.deliver()
        system.enrol(*material.roster(MEMBERS * times), *material.preferences(MEMBERS * times, RULES_EACH))
        system.command("publish", "interventions", self.jsonl(material.speeches(SPEECHES * times)))
        system.serve_model(self.trained(SPEECHES, SPEAKERS * times)[0])
        return system

    def _on_kafka(self, documents: int) -> System:
        system = self.empty(kafka=True, model=self.model)
        system.enrol(*self.material.roster(MEMBERS), *self.material.preferences(MEMBERS, RULES_EACH))
        system.route(self.jsonl(self.material.documents(documents)))
        return system

    @cached_property
    def _brokers(self) -> str:
        return self.enter_context(Cluster(self.path())).address
