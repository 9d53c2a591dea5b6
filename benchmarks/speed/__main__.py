"""Prints the speed table. All of it takes about a quarter of an hour, on Linux, with Java and Maven for the broker.

STREAMFILTER_REAL_DATA=DIR python -m benchmarks.speed [ROW]... [--folder DIR]
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import files, streams
from benchmarks.speed.bench import Bench

ROWS = {
    row.__name__: row
    for row in (
        files.training,
        files.retraining,
        files.scoring,
        streams.throughput,
        streams.latency,
        streams.memory,
        files.growth,
    )
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("rows", nargs="*", help=f"some of: {', '.join(ROWS)}")
parser.add_argument("--folder", type=Path, help="keep inputs and models here, for the next run")
arguments = parser.parse_args()
os.environ["OPENBLAS_NUM_THREADS"] = "1"
with TemporaryDirectory() as scratch:
    bench = Bench(Path(os.environ.get("STREAMFILTER_REAL_DATA", ".")), arguments.folder or Path(scratch))
    bench.folder.mkdir(parents=True, exist_ok=True)
    print("| Work | streamfilter | Peer | Ratio |\n|---|---|---|---|")
    for name in arguments.rows or ROWS:
        ROWS[name](bench)
