"""Does one relevant chapter still reach its members when it is buried in a hundred pages of other text?

    python -m benchmarks.model.splice [CORPUS]... [--dev]

The other text is either other held-out debates, whose speakers are then rightly notified too, or Reuters news.
"""

import gzip
import json
from collections.abc import Sequence
from random import Random

import numpy as np

from benchmarks.model.common import DATA, live_plans, one_split
from streamfilter.events import Document
from streamfilter.routing import Router
from trainer.auto import AutoFitter
from trainer.evaluation.protocols import document

PAGES, PAGE = 100, 3000
OPENINGS = 200


def spliced(opening: Document, others: Sequence[str], random: Random) -> Document:
    """The opening at a random place among other texts."""
    parts, room = [], PAGES * PAGE
    while room > 0:
        parts.append(random.choice(others)[:room])
        room -= len(parts[-1])
    parts.insert(random.randrange(len(parts) + 1), opening.text or "")
    return opening.model_copy(update={"text": "\n".join(parts)})


def main() -> None:
    with gzip.open(DATA / "reuters-modapte.jsonl.gz", "rt", encoding="utf-8") as file:
        news = [text for line in file if (text := json.loads(line)["text"])]
    print("| Corpus | Opening | Other text | Recall alone | Spliced | Kept | Members notified |\n|" + "---|" * 7)
    for name, plan in live_plans(__doc__, "andalusia", "singapore").items():
        split, random = one_split(plan), Random(0)
        model = AutoFitter().fit(plan.corpus(split))
        router, sitting = Router(model), sum(not member.dormant for member in model.members)
        held = random.sample([plan.debates[index] for index in split.test], len(split.test))
        debates, rest = held[: min(OPENINGS, len(held) // 2)], held[min(OPENINGS, len(held) // 2) :]
        fillers = {"debates": [debate.document().text or "" for debate in rest], "news": news}
        responders = [debate.speakers - {debate.speeches[0].mp_id} for debate in debates]

        def route(documents: Sequence[Document], router: Router = router, wanted=responders) -> tuple[float, float]:
            sent = [set(routed.notifications) for routed in router.stream(documents)]
            return sum(map(len, map(set.__and__, sent, map(set, wanted)))) / sum(map(len, wanted)), np.mean(
                list(map(len, sent))
            )

        for kind, stripped in {"with title and tags": {}, "text alone": {"title": None, "tags": ()}}.items():
            openings = [document(debate, "opening").model_copy(update=stripped) for debate in debates]
            alone, _ = route(openings)
            for filler, others in fillers.items():
                recall, sent = route([spliced(opening, others, random) for opening in openings])
                cells = (
                    name,
                    kind,
                    filler,
                    f"{alone:.2f}",
                    f"{recall:.2f}",
                    f"{recall / alone:.0%}",
                    f"{sent:.1f} of {sitting}",
                )
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
