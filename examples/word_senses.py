"""Word-sense disambiguation with the routing methods: the classes are senses, and a document is a word's context.

    python examples/word_senses.py SPEECHES WORD WORD

No sense-tagged corpus is needed. The two words are merged into one pseudo-word, whose true sense is the word replaced.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from streamfilter import Document
from streamfilter.ingest import Report, read_interventions
from trainer.methods import classic_fitter

WINDOW = 10


def contexts(texts: Iterable[str], senses: list[str]) -> Iterator[list[tuple[Document, str]]]:
    """For each text that has either word, every use of them: the words around it, and which it was."""
    for text in texts:
        words = re.findall(r"\w+", text.lower())
        if places := [place for place, word in enumerate(words) if word in senses]:
            # Other uses nearby, plurals included, would give the answer away.
            merged = ["pseudoword" if word.startswith(tuple(senses)) else word for word in words]
            windows = (" ".join(merged[max(place - WINDOW, 0) : place + WINDOW + 1]) for place in places)
            yield [(Document(id="use", text=text), words[place]) for text, place in zip(windows, places, strict=True)]


def accuracies(texts: Iterable[str], senses: list[str]) -> dict[str, float]:
    """Learn from the first four fifths of the texts, and choose senses in the rest."""
    found = list(contexts(texts, senses))
    if len(found) < 10:
        sys.exit(f"only {len(found)} speeches use {' or '.join(senses)}: choose commoner words")
    cut = len(found) * 4 // 5
    train, test = ([use for uses in part for use in uses] for part in (found[:cut], found[cut:]))
    commoner = Counter(sense for _, sense in train).most_common(1)[0][0]
    choices = {"the commoner sense": [commoner] * len(test)}
    for method in ("tree,reduction=10", "knn"):
        model = classic_fitter(method).fit_labelled([use for use, _ in train], [[sense] for _, sense in train])
        scores = model.score([use for use, _ in test]).scores
        choices[method] = [model.members[best].id for best in scores.argmax(axis=1)]
    truth = [sense for _, sense in test]
    return {name: sum(map(str.__eq__, chosen, truth)) / len(truth) for name, chosen in choices.items()}


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    speeches = sorted(read_interventions(sys.argv[1:2], Report()), key=lambda speech: str(speech.date))
    for name, accuracy in accuracies((speech.text for speech in speeches), [w.lower() for w in sys.argv[2:]]).items():
        print(f"{accuracy:.3f}  {name}")
