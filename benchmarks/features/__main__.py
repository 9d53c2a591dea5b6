"""Times each feature through each interface, at its usual size and at ten times that, and prints a Markdown table.

    STREAMFILTER_REAL_DATA=DIR python -m benchmarks.features [NAME]...

It exits with 1 if anything takes over 12 times as long at the larger size. The Kafka rows need Java and Maven.
"""

import argparse
import gc
import logging
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the commands do, and before numpy is imported

from benchmarks.features.bench import Bench
from benchmarks.features.cases import CASES, SYSTEM, Case
from benchmarks.features.coverage import left_out

LIMIT = 12
INTERFACES = "CLI", "Kafka", "HTTP", "Python"


def measure(bench: Bench, case: Case) -> tuple[str, dict[str, tuple[float, float]]]:
    """What grows, and both times of each step."""
    size = round(case.usual * bench.scale) if case.unit == "documents" else case.usual
    usual, larger = (case.run(bench, times * size) for times in (1, 10))
    steps = {name: (usual[name], larger[name]) for name in usual} if isinstance(usual, dict) else {"": (usual, larger)}
    return "The system" if (case.usual, case.unit) == SYSTEM else f"{size:,} {case.unit}", steps


def row(feature: str, interface: str, grows: str, usual: float, larger: float) -> str:
    times = (f"{one:.1f} s" if one >= 0.9995 else f"{one * 1000:.{int(one < 0.01)}f} ms" for one in (usual, larger))
    return f"| {' | '.join([feature, interface, grows, *times])} | {larger / usual:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="an interface, or words of a feature, or both")
    parser.add_argument("--each", action="store_true", help="a row for each request and command, not the slowest")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the documents, and so the notifications")
    parser.add_argument("--cpu", action="store_true", help="processor time without the servers', for a busy machine")
    parser.add_argument("--postgres", action="store_true", help="a throw-away PostgreSQL server in place of SQLite")
    given = parser.parse_args()
    titles = {case: f"{case.interface} {case.feature}".replace("`", "").lower() for case in CASES}
    if unknown := [name for name in given.names if not any(name.lower() in title for title in titles.values())]:
        parser.error(f"no case matches {unknown[0]!r}. They are: {'; '.join(dict.fromkeys(titles.values()))}")
    chosen = [case for case in CASES if any(name.lower() in titles[case] for name in given.names or [""])]

    logging.disable(logging.WARNING)
    gc.set_threshold(200_000)  # as the commands do
    corpus, rows, too_fast = Path(os.environ.get("STREAMFILTER_REAL_DATA", ".")) / "andalusia.jsonl.gz", [], []
    options = {"scale": given.scale, "cpu": given.cpu, "postgres": given.postgres}
    with TemporaryDirectory() as folder, Bench(corpus, Path(folder), **options) as bench:
        bench.empty().command("compile")
        for case in chosen:
            grows, steps = measure(bench, case)
            too_fast += [name or case.feature for name, (usual, larger) in steps.items() if larger > LIMIT * usual]
            for name in steps if given.each else [max(steps, key=lambda name: steps[name][1])]:
                feature = f"`{name}`" if given.each and name else case.feature
                rows.append((INTERFACES.index(case.interface), row(feature, case.interface, grows, *steps[name])))
                print(rows[-1][1], file=sys.stderr, flush=True)

    print("\n| Feature | Through | What grows | Usual | Ten times | Ratio |\n|---|---|---|---|---|---|")
    print(*(text for _, text in sorted(rows, key=lambda one: one[0])), sep="\n")
    print("\nLeft out:\n", *(f"- {line}" for line in left_out()), sep="\n")
    if too_fast:
        sys.exit(f"over {LIMIT} times the time: {'; '.join(too_fast)}")


if __name__ == "__main__":
    main()
