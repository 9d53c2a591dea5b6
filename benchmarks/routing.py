"""What the router adds to the model's time, with no directory and with 650 offices that all have wishes.

    python -m benchmarks.routing [CORPUS.jsonl.gz] [--models DIR]

Without `--models` it first trains the default model. Times are CPU time for each document, the best of three passes.
"""

import argparse
import os
import time
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.controls import title_words
from streamfilter.events import Feedback, Preferences
from streamfilter.ingest import Report, read_interventions
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from trainer.auto import AutoFitter
from trainer.corpus import Corpus
from trainer.evaluation.protocols import document
from trainer.service.feedback import adjust

OFFICES = 650


def offices(model, debates):
    """Each has five interests, two always-send phrases, two muted words and a muted tag, drawn from the titles."""
    random = Random(0)
    uses = Counter(word for title in title_words(debates) for word in sorted(title))
    topics = [word for word, count in uses.items() if count >= 2]
    tags = sorted({tag for debate in debates for tag in debate.tags}) or ["none"]
    ids = [*model.columns, *(f"office-{number}" for number in range(OFFICES))][:OFFICES]

    def phrases(*lengths):
        return [" ".join(random.sample(topics, length)) for length in lengths]

    return Directory(
        Preferences(
            mp_id=mp_id,
            interests=phrases(1, 1, 2, 2, 3),
            always_words=phrases(2, 2),
            mute_words=phrases(1, 1),
            mute_tags=[random.choice(tags)],
        )
        for mp_id in ids
    )


def microseconds(work, count):
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times) / count * 1e6


def report(model, debates):
    directory, titles = offices(model, debates), [document(debate, "title") for debate in debates]
    marks = [
        Feedback(mp_id=mp_id, document_id=one.id, relevant=False, title=one.title, text=(one.text or "")[:2000])
        for number, mp_id in enumerate(model.columns)
        for one in (document(debate, "opening") for debate in Random(number).sample(debates, 10))
    ]
    print(f"A new router for {OFFICES} offices: {microseconds(lambda: Router(model, directory), 1000):.0f} ms")
    routers = {
        "no directory": Router(model),
        f"{OFFICES} offices": Router(model, directory),
        f"{len(marks):,} marks": Router(adjust(model, marks)),
    }
    for view, documents in (("titles", titles), ("transcripts", [debate.document() for debate in debates])):
        length = sum(len(one.text or one.title or "") for one in documents) // len(documents)
        print(f"{len(documents):,} {view} of {length:,} characters")
        _time(model, routers, documents)


def _time(model, routers, documents):
    size = len(documents)
    alone = microseconds(lambda: [model.score(documents[at : at + 100]) and None for at in range(0, size, 100)], size)
    print(f"  {'scores alone':14} {alone:6.0f} µs")
    for name, router in routers.items():
        sent = sum(len(routed.notifications) for routed in router.stream(documents))
        plain = microseconds(lambda router=router: sum(1 for _ in router.stream(documents)), size)
        full = microseconds(lambda router=router: sum(len(one.routing) for one in router.stream(documents)), size)
        print(f"  {name:14} {plain:6.0f} µs, {full:.0f} with routings, for {sent / size:.1f} notifications each")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(os.environ.get("STREAMFILTER_REAL_DATA", ".")) / "andalusia.jsonl.gz"
    parser.add_argument("corpus", nargs="?", type=Path, default=default)
    parser.add_argument("--models")
    arguments = parser.parse_args()
    debates = Corpus.of(read_interventions([arguments.corpus], Report())).debates
    cut = len(debates) * 4 // 5
    model = ModelStore(arguments.models).load() if arguments.models else AutoFitter().fit(Corpus(debates[:cut]))
    report(model, debates[cut:])


if __name__ == "__main__":
    main()
