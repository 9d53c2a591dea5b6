"""The working folder of a run: its inputs, its models, and how a command is timed."""

import gzip
import os
import subprocess
import sys
import time
import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import orjson

from streamfilter.ingest import Report, read_interventions
from streamfilter.text.stop_words import STOP_WORDS
from trainer.corpus import Corpus
from trainer.evaluation.protocols import document

OURS = (sys.executable, "-m", "streamfilter")
ONE_CORE = ("taskset", "--cpu-list", str(max(os.sched_getaffinity(0))))
"""Goes before a command."""
BASELINE = (sys.executable, "-m", "benchmarks.speed.baseline")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def timed(*command) -> Cost:
    """Wall time, start-up included, and peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


@dataclass
class Bench:
    """What is already in `folder` is used again."""

    data: Path
    folder: Path

    @property
    def andalusia(self) -> Path:
        return self.data / "andalusia.jsonl.gz"

    def train_ours(self, corpus: Path, name: str, language: str = "es", cores=()) -> Cost:
        return timed(*cores, *OURS, "train", corpus, "--models", self.folder / name, "--language", language)

    def train_baseline(self) -> Cost:
        return timed(*BASELINE, "train", self.andalusia, self.folder / "baseline.pickle", "spanish", STOP_WORDS["es"])

    @property
    def models(self) -> Path:
        if not (self.folder / "models").exists():
            self.train_ours(self.andalusia, "models")
        return self.folder / "models"

    @property
    def baseline_model(self) -> Path:
        if not (self.folder / "baseline.pickle").exists():
            self.train_baseline()
        return self.folder / "baseline.pickle"

    def documents(self, view: str, count: int):
        """Andalusia's debates over and over, under fresh ids, as (id, JSON) pairs."""
        records = [orjson.loads(document(debate, view).dump()) for debate in self._debates]
        for number, record in enumerate(islice(cycle(records), count)):
            yield str(number), orjson.dumps(record | {"id": str(number)})

    def file(self, view: str, count: int) -> Path:
        if not (path := self.folder / f"{view}-{count}.jsonl").exists():
            with path.open("wb") as file:
                file.writelines(line + b"\n" for _, line in self.documents(view, count))
        return path

    def enlarged(self, corpus: Path, *, copies: int = 1, seats: int = 1) -> Path:
        """The corpus with each debate `copies` times, or with each member's debates shared among `seats` members."""
        if not (path := self.folder / f"{corpus.name.split('.')[0]}-{copies}-{seats}.jsonl").exists():
            with gzip.open(corpus) as lines, path.open("wb") as file:
                for speech in map(orjson.loads, lines):
                    member = f"{speech['mp_id']}-{zlib.crc32(speech['debate_id'].encode()) % seats}"
                    for copy in range(copies):
                        fresh = {name: f"{speech[name]} {copy}" for name in ("id", "debate_id", "text")}
                        file.write(orjson.dumps(speech | fresh | {"mp_id": member}) + b"\n")
        return path

    @cached_property
    def _debates(self):
        return Corpus.of(read_interventions([self.andalusia], Report())).debates
