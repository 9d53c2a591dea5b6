"""What striking learnt words out does to an office's alerts, and to the time that routing takes.

python -m benchmarks.struck_words SPEECHES DOCUMENTS
"""

import sys
import time

from streamfilter.events import Document, Preferences
from streamfilter.ingest import Report, read_documents, read_interventions
from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.routing import Router
from trainer.corpus import Corpus
from trainer.methods import make_fitter


def alerts(
    model: Model, documents: list[Document], struck: dict[str, list[str]]
) -> tuple[dict[tuple[str, str], str], float]:
    """The first reason of each of the model's alerts, by member and document, and the CPU seconds."""
    choices = (Preferences(mp_id=mp_id, mentions=False, struck_words=tuple(words)) for mp_id, words in struck.items())
    router = Router(model, Directory(choices))
    router.route(documents[:100])
    started = time.process_time()
    found = {(n.subject, n.data.document_id): "".join(n.data.terms[:1]).lower() for n in router.score(documents)}
    return found, time.process_time() - started


def main(speeches: str, papers: str) -> None:
    model = make_fitter("auto", None).fit(Corpus.of(read_interventions([speeches], Report())))
    documents = list(read_documents([papers], Report()))
    before, plain = alerts(model, documents, {mp_id: [] for mp_id in model.columns})
    for size in (1, 5):
        struck = {mp_id: [word.lower() for word, _ in model.profile(mp_id, size)] for mp_id in model.columns}
        after, seconds = alerts(model, documents, struck)
        led = {pair for pair, reason in before.items() if reason in " ".join(struck[pair[0]]).split()}
        others = before.keys() - led
        print(
            f"every office strikes its top {size}: {len(led - after.keys()) / len(led):.0%} fewer of the {len(led)} "
            f"alerts led by one, {len(others - after.keys()) / len(others):.1%} fewer of the other {len(others)}, "
            f"{len(after.keys() - before.keys())} new, {seconds / plain:.2f} times the CPU"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
