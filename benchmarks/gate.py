"""The gate and the linking on a real corpus: honest sittings should pass, and corrupted speakers should not.

    python -m benchmarks.gate [CORPUS] [--language es] [--until DATE] [--debates 1500] [--steps 6] [--stride 3]

It takes the last `debates` up to `until`, and adds the final sittings in `steps` steps of `stride` days each. To cross
an election, choose `until` a few sittings after one. Then it corrupts the corpus in several ways.
"""

import argparse
import datetime as dt
import os
from collections import Counter
from dataclasses import replace
from functools import partial
from random import Random

from streamfilter.ingest import Report, read_interventions
from trainer.corpus import Corpus
from trainer.gate import Gate, RefusedError
from trainer.methods import make_fitter
from trainer.service.linking import DebateIndex, identifiers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", nargs="?", default=f"{os.getenv('STREAMFILTER_REAL_DATA', '.')}/andalusia.jsonl.gz")
    parser.add_argument("--language")
    parser.add_argument("--until", type=dt.date.fromisoformat, default=dt.date.max)
    parser.add_argument("--debates", type=int, default=1500)
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("--stride", type=int, default=3)
    parser.add_argument("--honest-only", action="store_true", help="skip the corruptions")
    arguments = parser.parse_args()
    whole = Corpus.of(read_interventions([arguments.corpus], Report())).debates
    _report_linking(whole)

    debates = [debate for debate in whole if debate.date and debate.date <= arguments.until][-arguments.debates :]
    gate = Gate(partial(make_fitter, "auto", arguments.language))
    ends = sorted({debate.date for debate in debates})[:: -arguments.stride][: arguments.steps + 1]
    served = [None]
    for end in reversed(ends):
        if model := _try(gate, f"up to {end}", [debate for debate in debates if debate.date <= end], served[-1]):
            served = [*served[:2], model]
    if not arguments.honest_only:
        for name, corrupted in _corruptions(debates, known=served[1].info["debates"]):
            _try(gate, name, corrupted, served[1])


def _try(gate, name, debates, serving):
    try:
        model = gate.build(Corpus(debates), serving)
    except RefusedError as error:
        print(f"{name}: REFUSED: {error}", flush=True)
        return None
    print(f"{name}: {len(debates):,} debates passed, {model.info['gate']['check']}: {model.info['gate']['reason']}")
    return model


def _corruptions(debates, known):
    """The model in service knows the first `known` debates."""
    random, old, new = Random(0), debates[:known], debates[known:]
    turns = [speech.mp_id for debate in debates for speech in debate.speeches]
    members = sorted(set(turns))
    following = dict(zip(members, members[1:] + members[:1], strict=True))

    def given(part, speaker):
        return [
            replace(debate, speeches=tuple(s.model_copy(update={"mp_id": speaker(s.mp_id)}) for s in debate.speeches))
            for debate in part
        ]

    def anyone(_):
        return random.choice(turns)

    yield "all speakers shuffled", given(old, anyone)
    yield "half the speakers shuffled", given(old, lambda mp_id: random.choice([mp_id, anyone(mp_id)]))
    yield "every id off by one", given(old, following.get)
    yield f"the speakers of {len(new)} new debates shuffled", old + given(new, anyone)
    yield "old speakers shuffled, new ones right", given(old, anyone) + new


def _report_linking(debates):
    """Each debate stands for a document published two days earlier, under an id that tells nothing."""
    index, outcomes = DebateIndex(debates), Counter()
    for debate in debates:
        found = index.find(
            identifiers("document", debate.title, ()), debate.date and debate.date - dt.timedelta(days=2)
        )
        outcomes["not linked" if not found else "right" if found[0].id == debate.id else "wrong"] += 1
    print("linking by title:", ", ".join(f"{name} {n / len(debates):.1%}" for name, n in outcomes.most_common()))


if __name__ == "__main__":
    main()
