"""Prints the speed table. One run takes about ten minutes, on Linux, with Java and Maven for the broker.

STREAMFILTER_REAL_DATA=DIR python -m benchmarks.speed [ROW]... [--runs 3] [--folder DIR]
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import files, streams
from benchmarks.speed.bench import Bench
from benchmarks.speed.table import HEADING, row

ROWS = {
    measure.__name__: measure
    for measure in (
        files.training,
        files.retraining,
        files.scoring,
        streams.throughput,
        streams.latency,
        streams.memory,
        files.growth,
    )
}
ONCE = ("memory", "growth")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("rows", nargs="*", help=f"some of: {', '.join(ROWS)}")
parser.add_argument("--runs", type=int, default=3, help=f"give the median of so many runs, but one of {ONCE}")
parser.add_argument("--folder", type=Path, help="keep inputs and models here, for the next time")
arguments = parser.parse_args()
os.environ["OPENBLAS_NUM_THREADS"] = "1"
with TemporaryDirectory() as scratch:
    bench = Bench(Path(os.environ.get("STREAMFILTER_REAL_DATA", ".")), arguments.folder or Path(scratch))
    bench.folder.mkdir(parents=True, exist_ok=True)
    print(HEADING)
    for name in arguments.rows or ROWS:
        runs = []
        for _ in range(1 if name in ONCE else arguments.runs):
            runs.append(list(ROWS[name](bench)))
            print(*(f"one run: {row([one])}" for one in runs[-1]), sep="\n", file=sys.stderr)
        print(*map(row, zip(*runs, strict=True)), sep="\n", flush=True)
