"""The rows that need no broker."""

import subprocess
import sys

from benchmarks.speed.bench import BASELINE, OURS, Bench, report, timed

TRANSCRIPTS = 20_000


def training(bench: Bench) -> None:
    bench.models  # noqa: B018 (the first run also compiles)
    ours, peer = bench.train_ours(bench.andalusia, "models"), bench.train_baseline()
    report(
        "Train Andalusia from the file",
        f"{ours.seconds:.1f} s",
        f"{peer.seconds:.1f} s",
        f"{peer.seconds / ours.seconds:.1f}x",
    )


def retraining(bench: Bench) -> None:
    command = [sys.executable, "-m", "benchmarks.retraining", bench.andalusia, "--language", "es"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    report("Retrain after one more sitting day", "; ".join(lines[-2:]), lines[-3])


def scoring(bench: Bench) -> None:
    def ours(count):
        command = *OURS, "score", bench.file("transcript", count), "--models", bench.models, "--format", "jsonl"
        return sorted(timed(*command).seconds for _ in range(3))[1]

    one, few, many = ours(1), ours(TRANSCRIPTS // 10), ours(TRANSCRIPTS)
    peer = timed(*BASELINE, "score", bench.baseline_model, bench.file("transcript", TRANSCRIPTS)).seconds
    rates = (f"{TRANSCRIPTS / seconds:,.0f} a second" for seconds in (many, peer))
    report(f"`score` {TRANSCRIPTS:,} transcripts, start-up included", *rates, f"{peer / many:.1f}x")
    report("`score` one transcript", f"{one:.2f} s")
    report(
        "Ten times the documents, less start-up",
        f"{many - one:.2f} s",
        f"{few - one:.2f} s",
        f"{(many - one) / (few - one):.1f}x the time",
    )
    report("`--help`", f"{sorted(timed(*OURS, '--help').seconds for _ in range(5))[2]:.2f} s")


def growth(bench: Bench) -> None:
    singapore = bench.data / "singapore.jsonl.gz"
    one, ten = (bench.train_ours(bench.enlarged(singapore, copies=copies), "grown", "en") for copies in (1, 10))
    cells = (f"{cost.seconds:.0f} s, {cost.megabytes:,.0f} MB" for cost in (ten, one))
    report("Train ten times Singapore, against once", *cells, f"{ten.seconds / one.seconds:.1f}x the time")
