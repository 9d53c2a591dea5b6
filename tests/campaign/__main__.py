"""Run the fault campaign. It exits with status 1 if anything was lost or repeated, or routing was slow to resume."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random

from tests import postgres
from tests.broker.jars import missing_program
from tests.campaign import faults, workload
from tests.campaign.campaign import STALL_SECONDS, Plan, run

RESUME_SECONDS = 30


def main():
    real = os.environ.get("STREAMFILTER_REAL_DATA")
    parser = argparse.ArgumentParser(prog="python -m tests.campaign", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--brokers", type=int, default=3, choices=(1, 3))
    parser.add_argument("--filters", type=int, default=3, choices=range(2, 7))
    parser.add_argument(
        "--corpus",
        type=Path,
        default=real and Path(real, "andalusia.jsonl.gz"),
        help="a file of interventions; without it, or STREAMFILTER_REAL_DATA, the texts are invented",
    )
    parser.add_argument("--no-transactions", action="store_true", help="show that the checker then fails")
    given = parser.parse_args()
    if reason := missing_program() or (not postgres.programs() and "the campaign needs PostgreSQL's server programs"):
        sys.exit(f"error: {reason}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    chosen = faults.deal(given.faults, Random(given.seed))
    plan = Plan(chosen, given.documents, given.seed, given.filters, given.brokers, not given.no_transactions)
    folder = Path(tempfile.mkdtemp(prefix="streamfilter-campaign-"))
    print(f"Texts: {given.corpus or 'invented'}. Logs: {folder}, kept if the campaign fails.", flush=True)
    try:
        texts = workload.from_corpus(given.corpus) if given.corpus else workload.invented()
        result = run(plan, texts, folder, lambda line: print(line, flush=True))
    finally:
        for data in folder.glob("kafka/data-*"):
            shutil.rmtree(data)

    delays = defaultdict(list)
    for fault, delay in zip(chosen, result.delays, strict=True):
        delays[fault.__name__].append(delay)
    print(f"\n{'fault':20} {'times':>5}  longest wait of a document")
    for name, waits in sorted(delays.items()):
        print(f"{name:20} {len(waits):5}  {max(waits):5.1f} s")
    print(
        f"\n{result.documents:,} documents and {result.backfill:,} in a backfill, "
        f"{result.dead_letters:,} dead letters, "
        f"{result.notifications:,} notifications, {result.models} model versions"
    )
    for name, keys in result.violations.items():
        print(f"FAILED: {name}: {len(keys):,}, such as {keys[0]}")
    # A stall lasts until the filter gives up and is restarted, and then through two children's CPU time.
    allowed = {name: RESUME_SECONDS + 2 * STALL_SECONDS * (name == "stalling_document") for name in delays}
    for name in (slow := [name for name, waits in delays.items() if max(waits) > allowed[name]]):
        print(f"FAILED: routing took more than {allowed[name]} s to resume after {name}")
    if slow or result.violations:
        sys.exit(1)
    print("Nothing was lost and nothing was repeated.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
