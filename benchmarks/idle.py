"""What streamfilter costs when it does nothing: start-up times, the first run's compiling, and an idle `run`.

    python -m benchmarks.idle CORPUS [--language es] [--only start,compile,run]

`run` trains on the corpus and routes some of its debates before it is measured. It reads /proc, so it needs Linux.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

COMMAND = (sys.executable, "-m", "streamfilter")
DOCUMENTS = 200
SETTLE_SECONDS, WATCH_SECONDS = 35, 15
"""The trainer measures live quality half a minute after the last routing, which is work and not idling."""
FOREIGN = "Die Bundesregierung wird aufgefordert, einen Gesetzentwurf zur Förderung erneuerbarer Energien vorzulegen."


class Usage(NamedTuple):
    megabytes: float
    """PSS: a page that several processes share counts once between them."""
    cpu_seconds: float


def call(*arguments, **variables) -> float:
    """Run a command, and return its wall time."""
    started = time.perf_counter()
    subprocess.run([*COMMAND, *map(str, arguments)], env=os.environ | variables, capture_output=True, check=True)
    return time.perf_counter() - started


def median_time(*arguments) -> str:
    return f"{statistics.median(call(*arguments) for _ in range(5)):.2f} s"


def family(pid: int) -> list[int]:
    """A process and all its descendants."""
    rows = subprocess.run(["ps", "-e", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    parents = {int(child): int(parent) for child, parent in map(str.split, rows.splitlines())}
    found = [pid]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return found


def usage(pid: int) -> Usage:
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return Usage(int(rollup.partition("Pss:")[2].split()[0]) / 1024, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"))


def wait_until(what: str, done) -> None:
    deadline = time.monotonic() + 170
    while not done():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.5)


def status() -> dict:
    return json.loads(subprocess.run([*COMMAND, "status", "--format", "json"], capture_output=True, check=True).stdout)


def write_documents(corpus: Path, file: Path) -> None:
    """Speeches of the corpus as documents, and one in another language, which makes the filter detect languages."""
    from streamfilter.ingest import Report, read_interventions

    speeches = (speech for speech in read_interventions([corpus], Report()) if len(speech.text) > 500)
    texts = [*((speech.title, speech.text) for speech in islice(speeches, DOCUMENTS - 1)), (None, FOREIGN)]
    rows = ({"id": str(number), "title": title, "text": text} for number, (title, text) in enumerate(texts))
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


@contextmanager
def running(log: Path):
    with log.open("wb") as output, subprocess.Popen([*COMMAND, "run", "--port", "0"], stderr=output) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def idle_run(corpus: Path, documents: Path, folder: Path) -> None:
    call("publish", "interventions", corpus)
    with running(log := folder / "run.log") as pid:
        wait_until("a model", lambda: "using model" in log.read_text())
        call("publish", "documents", documents)
        wait_until("the documents", lambda: (now := status())["documents"] == DOCUMENTS and not now["inbox_lag"])
        time.sleep(SETTLE_SECONDS)
        before = {member: usage(member) for member in family(pid)}
        time.sleep(WATCH_SECONDS)
        after = {member: usage(member) for member in family(pid)}
        entries = [json.loads(line) for line in log.read_text().splitlines() if '"message": "started"' in line]
    names = {entry["pid"]: entry["service"] for entry in entries}
    spent = {member: now.cpu_seconds - before.get(member, Usage(0, 0)).cpu_seconds for member, now in after.items()}
    rows = [(f"`{names.get(member, 'other')}`", after[member].megabytes, spent[member]) for member in after]
    for name, megabytes, seconds in [*rows, ("all processes", sum(row[1] for row in rows), sum(spent.values()))]:
        report(f"An idle `run`: {name}", f"{megabytes:.0f} MB, {seconds / WATCH_SECONDS:.1%} of a core")


def report(work: str, figure: str) -> None:
    print(f"| {work} | {figure} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--language", help="by default, it is detected")
    parser.add_argument("--only", default="run,start,compile")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ |= {"STREAMFILTER_DATA_DIR": str(folder / "data"), "STREAMFILTER_LANGUAGE": options.language or ""}
        write_documents(options.corpus, documents := folder / "documents.jsonl")
        (one := folder / "one.jsonl").write_text(documents.read_text().partition("\n")[0])
        print("| Work | Cost |\n|---|---|")
        if "run" in options.only:
            idle_run(options.corpus, documents, folder)
        else:
            call("train", options.corpus)
        if "start" in options.only:
            report("`--help`", median_time("--help"))
            report("`status`", median_time("status"))
            report("`score`, one document", median_time("score", one))
        if "compile" in options.only:
            seconds = call("score", one, NUMBA_CACHE_DIR=str(folder / "empty"))
            report("`score`, one document, with nothing compiled yet", f"{seconds:.1f} s")


if __name__ == "__main__":
    main()
