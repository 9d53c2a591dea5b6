"""The rows that need no broker."""

import re
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.speed.bench import BASELINE, ONE_CORE, OURS, Bench, timed
from benchmarks.speed.table import Measured

TRANSCRIPTS = 20_000
_SECONDS = "{:.2f} s"


def training(bench: Bench) -> Iterator[Measured]:
    bench.models  # noqa: B018 (the first run also compiles)
    ours, alone = (bench.train_ours(bench.andalusia, "trained", cores=cores).seconds for cores in ((), ONE_CORE))
    yield Measured("`train` on Andalusia", "{:.1f} s", ours, alone, bench.train_baseline().seconds, inverse=True)


def retraining(bench: Bench) -> Iterator[Measured]:
    command = [sys.executable, "-m", "benchmarks.retraining", bench.andalusia, "--language", "es"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rebuild, train = (
        float(re.search(rf"{name}: ([\d.]+) s", output)[1]) for name in ("median rebuild", "train from the file")
    )
    yield Measured("A rebuild after one more sitting day, against `train`", _SECONDS, rebuild, None, train, True)


def scoring(bench: Bench) -> Iterator[Measured]:
    def ours(count, cores=()):
        file = bench.file("transcript", count)
        return timed(*cores, *OURS, "score", file, "--models", bench.models, "--format", "jsonl").seconds

    ours(TRANSCRIPTS)  # so that both contenders find the file in memory, and ours its compiled loops
    one, few, many, alone = ours(1), ours(TRANSCRIPTS // 10), ours(TRANSCRIPTS), ours(TRANSCRIPTS, ONE_CORE)
    peer = timed(*BASELINE, "score", bench.baseline_model, bench.file("transcript", TRANSCRIPTS)).seconds
    yield Measured(f"`score` {TRANSCRIPTS:,} transcripts", _SECONDS, many, alone, peer, inverse=True)
    yield Measured("Ten times the documents against once, less start-up", _SECONDS, many - one, peer=few - one)


def growth(bench: Bench) -> Iterator[Measured]:
    singapore = bench.data / "singapore.jsonl.gz"
    one, ten = (bench.train_ours(bench.enlarged(singapore, copies=copies), "grown", "en") for copies in (1, 10))
    yield Measured("`train` on ten times Singapore against once", "{:.0f} s", ten.seconds, peer=one.seconds)
    yield Measured("Its peak memory", "{:,.0f} MB", ten.megabytes, peer=one.megabytes)
