"""The corpora, and one split of them."""

import argparse
import os
from pathlib import Path

import numpy as np

from streamfilter.ingest import Report, read_interventions
from trainer.corpus import Corpus
from trainer.evaluation.measures import Outcome, averages
from trainer.evaluation.protocols import Plan, Split, make_plan

DATA = Path(os.environ.get("STREAMFILTER_REAL_DATA", "."))


def live_plans(description: str | None, *defaults: str) -> dict[str, Plan]:
    """The live protocol on each corpus named on the command line."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", nargs="*", type=Path, default=[DATA / f"{name}.jsonl.gz" for name in defaults])
    parser.add_argument("--dev", action="store_true", help="leave out the last fifth: use this for tuning")
    arguments = parser.parse_args()
    return {
        path.name.split(".")[0]: make_plan(Corpus.of(read_interventions([path], Report())), "live", dev=arguments.dev)
        for path in arguments.corpus
    }


def one_split(plan: Plan) -> Split:
    """The first three blocks, all routed by the model from before them."""
    blocks = plan.runs[0]
    return Split(blocks[0].train, [index for block in blocks[:3] for index in block.test])


def figures(outcome: Outcome) -> str:
    """Macro, micro and backbench F."""
    found = averages(outcome.counts(), backbench=~np.any(outcome.government, axis=0))
    return " / ".join(f"{found[name]:.3f}" for name in ("macro_f", "micro_f", "backbench_f"))
