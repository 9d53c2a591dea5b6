"""How much of its speed routing keeps when 650 offices have 20 interests and rules each.

    python -m benchmarks.rules [CORPUS.jsonl.gz] [--documents FILE] [--models DIR]

Without `--models` it first trains the default model on four fifths of the corpus. It routes the rest, as titles and as
transcripts, and any other documents. Times are CPU time for each document with its routing, the best of five passes
that take turns. It exits with 1 if routing keeps under 70% of its speed.
"""

import argparse
import os
import re
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path
from random import Random

from streamfilter.events import Preferences
from streamfilter.ingest import Report, read_documents, read_interventions
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from streamfilter.text import fold
from streamfilter.text.analysis import stop_words
from trainer.auto import AutoFitter
from trainer.corpus import Corpus
from trainer.evaluation.protocols import document

OFFICES, PASSES, LEAST_KEPT = 650, 5, 0.7
BATCH = 200


def offices(model, debates):
    """Each has five interests, ten always-send rules and five mutes, in every form that the syntax has.

    They are drawn from the words, names, acronyms and adjacent words that are in at least two of the debates that the
    model learnt from, and in at most one in fifty.
    """
    random, common = Random(0), stop_words(model.vocabulary.analysis.languages[0])
    uses = Counter()
    for debate in debates:
        words = [word if fold(word) not in common else "" for word in re.findall(r"\w+", debate.document().text or "")]
        pairs = (f"{a} {b}".lower() for a, b in pairwise(words) if a.isalpha() and b.isalpha())
        uses.update(dict.fromkeys([*filter(str.isalpha, words), *pairs], 1))
    usable = [entry for entry, count in uses.items() if 2 <= count <= max(len(debates) // 50, 2)]
    pools = {
        "word": [entry for entry in usable if entry.islower() and " " not in entry and len(entry) > 4],
        "pair": [entry for entry in usable if " " in entry],
        "Name": [entry for entry in usable if entry.istitle() and entry.lower() not in uses],
        "ACRONYM": [
            entry for entry in usable if entry.isupper() and 2 < len(entry) < 6 and entry not in ("AND", "NOT")
        ],
    }

    def filled(*shapes):
        return [re.sub("|".join(pools), lambda kind: random.choice(pools[kind[0]]), shape) for shape in shapes]

    return Directory(
        Preferences(
            mp_id=mp_id,
            interests=filled("word", "word", "pair", "pair", "pair OR word"),
            always_words=filled(
                "Name", "ACRONYM", "pair", "pair", '"pair"', '"pair"', "word AND word", "word* AND Name"
            )
            + filled("(word OR word) AND pair", "pair NOT (Name OR word)"),
            mute_words=filled("word", "word", "pair", "word*", "word NOT Name"),
        )
        for mp_id in [*model.columns, *(f"office-{number}" for number in range(OFFICES))][:OFFICES]
    )


def route(router, documents):
    """In batches, as the filter does. Returns the microseconds and the notifications for each document."""
    started, sent = time.process_time(), 0
    for at in range(0, len(documents), BATCH):
        for routed in router.route(documents[at : at + BATCH]):
            sent += len(routed.notifications) if routed.routing else 0
    return (time.process_time() - started) / len(documents) * 1e6, sent / len(documents)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(os.environ.get("STREAMFILTER_REAL_DATA", ".")) / "congress-speeches.jsonl.gz"
    parser.add_argument("corpus", nargs="?", type=Path, default=default)
    parser.add_argument("--documents", type=Path)
    parser.add_argument("--models")
    arguments = parser.parse_args()
    debates = Corpus.of(read_interventions([arguments.corpus], Report())).debates
    cut = len(debates) * 4 // 5
    model = ModelStore(arguments.models).load() if arguments.models else AutoFitter().fit(Corpus(debates[:cut]))
    directory = offices(model, debates[:cut])
    views = {
        "titles": [document(debate, "title") for debate in debates[cut:]],
        "transcripts": [debate.document() for debate in debates[cut:]],
    } | ({"documents": list(read_documents([arguments.documents], Report()))} if arguments.documents else {})

    plain = Router(model)
    route(plain, views["titles"])
    route(Router(model, Directory([Preferences(mp_id="office", always_words=["warm up"])])), views["titles"])
    started = time.process_time()
    ruled = Router(model, directory)
    ruled.route(views["titles"][:1])
    print(f"Preparing {len(ruled.audience.rules.texts):,} rules: {time.process_time() - started:.1f} s")
    kept = []
    for view, documents in views.items():
        passes = [(route(plain, documents), route(ruled, documents)) for _ in range(PASSES)]
        (without, few), (with_rules, many) = map(min, zip(*passes, strict=True))
        kept.append(without / with_rules)
        print(
            f"{len(documents):,} {view}: {without:.0f} µs and {few:.1f} notifications without rules, "
            f"{with_rules:.0f} µs and {many:.1f} with them ({passes[0][1][0]:.0f} µs at first). Kept: {kept[-1]:.0%}"
        )
    raise SystemExit(min(kept) < LEAST_KEPT)


if __name__ == "__main__":
    main()
