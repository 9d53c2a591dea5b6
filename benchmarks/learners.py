"""Our learners, which fit all members at once, against one scikit-learn estimator for each member.

    python -m benchmarks.learners [CORPUS.jsonl.gz] [--language es]

Both get the same rows. Scikit-learn fits an evenly spaced sample of the members, and its time is scaled up to all.
"""

import argparse
import os
from itertools import islice
from pathlib import Path
from time import process_time

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from streamfilter.ingest import Report, read_interventions
from streamfilter.text import Analysis, Vocabulary
from trainer.classic.examples import Examples
from trainer.classic.learners import LEARNERS, Problem
from trainer.classic.selection import fit_features
from trainer.corpus import Corpus
from trainer.methods import classic_fitter

PEERS = {"svm": LinearSVC(), "naive-bayes": MultinomialNB(), "boosting": AdaBoostClassifier(n_estimators=100)}
SAMPLE = 20


def seconds(work, *arguments):
    started = process_time()
    work(*arguments)
    return process_time() - started


def compare(preset, counts, relevant, idf):
    choices = classic_fitter(preset).choices
    features, terms = fit_features(counts, relevant, idf, choices)
    rows, learn = features.rows(counts), LEARNERS[choices.learner]
    learn(Problem.of(rows[:50], relevant[:50], ~relevant[:50], terms), choices)  # loads the compiled code
    problem = Problem.of(rows, relevant, ~relevant, terms)
    ours, theirs = seconds(learn, problem, choices), []
    for _, *examples in islice(problem.each_member(rows), 0, None, max(problem.members // SAMPLE, 1)):
        theirs.append(seconds(PEERS[preset].fit, *examples))
    return f"| `{preset}` | {ours:.2f} | `{type(PEERS[preset]).__name__}` | {np.mean(theirs) * problem.members:.1f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(os.environ.get("STREAMFILTER_REAL_DATA", ".")) / "andalusia.jsonl.gz"
    parser.add_argument("corpus", nargs="?", type=Path, default=default)
    parser.add_argument("--language")
    arguments = parser.parse_args()
    if not arguments.corpus.exists():
        parser.error(f"{arguments.corpus} is missing: name a corpus, or set STREAMFILTER_REAL_DATA")
    corpus = Corpus.of(read_interventions([arguments.corpus], Report()))
    examples = Examples.of(corpus, "debates")
    vocabulary = Vocabulary.fit(examples.documents, Analysis(corpus.languages(arguments.language)))
    counts = vocabulary.read(examples.documents).counts
    print(f"{counts.shape[0]:,} examples, {len(examples.members)} members\n")
    print("| Preset | Ours, CPU s | Scikit-learn | CPU s |\n|---|---|---|---|")
    for preset in PEERS:
        print(compare(preset, counts, examples.relevant, vocabulary.idf), flush=True)


if __name__ == "__main__":
    main()
