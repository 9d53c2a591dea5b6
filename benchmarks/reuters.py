"""The classic methods on Reuters-21578: the ModApte split, and the 90 labels that occur on both sides of it.

    python -m benchmarks.reuters [FILE] [--method NAME]...

FILE is gzipped JSON Lines with `id`, `split` (train or test), `labels` and `text`.
"""

import argparse
import gzip
import json
import os
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np

from streamfilter import Document
from streamfilter.text import Analysis, Vocabulary
from trainer.classic.selection import term_scores
from trainer.evaluation.measures import break_even
from trainer.measures import f_measure
from trainer.methods import classic_fitter

METHODS = ("svm", "committee", "knn", "boosting", "tree", "rocchio", "naive-bayes")


class Stories(NamedTuple):
    documents: list[Document]
    labels: list[set[str]]


def load(path: Path) -> tuple[Stories, Stories]:
    """The training and the test stories. Those with none of the 90 labels stay, as everybody's negatives."""
    with gzip.open(path) as file:
        records = [json.loads(line) for line in file]
    parts = [[record for record in records if record["split"] == split] for split in ("train", "test")]
    shared = set.intersection(*({label for record in part for label in record["labels"]} for part in parts))
    train, test = (
        Stories(
            [Document.model_construct(id=record["id"], text=record["text"]) for record in part],
            [shared.intersection(record["labels"]) for record in part],
        )
        for part in parts
    )
    return train, test


def figures(method: str, train: Stories, test: Stories) -> tuple[float, float, float]:
    """The micro-averaged break-even point, micro-F at the method's own thresholds, and the CPU seconds of training."""
    started = process_time()
    model = classic_fitter(method, "en").fit_labelled(*train)
    seconds = process_time() - started
    scored = model.score(test.documents)
    relevant = np.array([[member.id in labels for member in model.members] for labels in test.labels])
    sent = scored.scores >= scored.thresholds
    f = f_measure((sent & relevant).sum(), sent.sum(), relevant.sum())
    return break_even(scored.scores, relevant), float(f), seconds


def best_terms(train: Stories, label: str, size: int = 20) -> list[str]:
    """By expected mutual information with the label."""
    vocabulary = Vocabulary.fit(train.documents, Analysis(("en",)))
    relevant = np.array([[label in labels] for labels in train.labels])
    (scores,) = term_scores(vocabulary.read(train.documents).counts, relevant, "information-gain")
    return [vocabulary.words[term].lower() for term in np.argsort(-scores)[:size]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(os.environ.get("STREAMFILTER_REAL_DATA", "."), "reuters-modapte.jsonl.gz")
    parser.add_argument("file", nargs="?", type=Path, default=default)
    parser.add_argument("--method", action="append")
    arguments = parser.parse_args()
    train, test = load(arguments.file)
    print("| Method | Break-even | F | Training, s |\n|---|---|---|---|")
    for method in arguments.method or METHODS:
        print("| `{}` | {:.3f} | {:.3f} | {:.1f} |".format(method, *figures(method, train, test)), flush=True)
    print("\nThe best terms for acq:", ", ".join(best_terms(train, "acq")))


if __name__ == "__main__":
    main()
