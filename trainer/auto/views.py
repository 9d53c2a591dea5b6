"""The documents on which the combiner is fitted: held-out debates, seen in the ways in which documents arrive."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Ints
from streamfilter.model.auto.passages import LONG_WORDS
from streamfilter.model.auto.spans import NOBODY, DocumentSpans, lengths, spans
from trainer.auto.examples import Examples

_KEYWORDS = 5
_MOST_CHAPTERS = 6


class View(NamedTuple):
    """Documents, and the members to whom each is relevant."""

    name: str
    documents: DocumentSpans
    relevant: Bools
    writers: Ints
    """Who wrote each document, whether it says so or not. Nothing is learnt about them."""


def views(examples: Examples, rows: Ints, random: np.random.Generator) -> Iterator[View]:
    """Views of these debates."""
    debates, openings, spoke = examples.debates.take(rows), examples.openings.take(rows), examples.spoke[rows]
    # Where speeches come alone, the only one known to care about a text is its speaker.
    writers = openings.authors if (spoke.sum(axis=1) > 1).mean() > 0.3 else debates.authors
    titles = _titles(examples, debates)

    def without(spans: Ints, share: float) -> Ints:
        return np.asarray(spans * (random.random((len(spans), 1)) >= share))

    # The shares of documents that lose a field are guesses at how often senders leave it out.
    yield View("title", titles._replace(tags=without(titles.tags, 0.15)), spoke, debates.authors)
    yield View("opening", openings._replace(authors=writers), spoke, writers)
    half = random.random(len(rows)) < 0.5
    partial = openings._replace(
        titles=without(openings.titles, 0.5),
        tags=without(openings.tags, 0.7),
        authors=np.where(random.random(len(rows)) < 0.7, NOBODY, writers),
    )
    yield View("partial", partial.take(np.flatnonzero(half)), spoke[half], writers[half])
    transcripts = debates._replace(titles=without(debates.titles, 0.8), tags=without(debates.tags, 0.8))
    yield View("transcript", transcripts.take(np.flatnonzero(~half)), spoke[~half], debates.authors[~half])
    yield _compilations(debates, openings, spoke, random)


def _titles(examples: Examples, debates: DocumentSpans) -> DocumentSpans:
    """Titles without texts. For a debate that has none, a few of its strongest words stand in."""
    if (lengths(debates.titles) > 0).all():
        return debates._replace(texts=debates.texts * 0)
    words = debates.words(examples.idf)
    titles = [
        debates.terms[start:end]
        if end > start
        else words.indices[a:b][np.argsort(-words.data[a:b])[: 3 * _KEYWORDS : 3]]
        for (start, end), (a, b) in zip(debates.titles, spans(words.indptr), strict=True)
    ]
    bounds = spans(np.cumsum([0, *map(len, titles)]))
    return debates._replace(terms=np.concatenate(titles), titles=bounds, texts=bounds * 0)


def _compilations(debates: DocumentSpans, openings: DocumentSpans, spoke: Bools, random: np.random.Generator) -> View:
    """Long documents: chapters from several debates, amid filler that is about nothing.

    They teach the combiner that one good passage is enough, and that length alone is not.
    """
    pool = np.concatenate([debates.terms[start:end] for start, end in debates.texts])
    heads = random.permutation(len(spoke))[: len(spoke) // 16]
    texts, relevant = [debates.terms[start:end] for start, end in debates.titles[heads]], spoke[heads].copy()
    for row, head in enumerate(heads):
        others = random.integers(len(spoke), size=random.integers(_MOST_CHAPTERS) * random.integers(2))
        relevant[row] |= spoke[others].any(axis=0)
        chapters = [debates.terms[start:end] for start, end in (openings.texts[head], *openings.texts[others])]
        filler = _filler(pool, int(random.integers(LONG_WORDS)), random)
        gaps = np.split(filler, np.sort(random.integers(len(filler) + 1, size=len(chapters))))
        texts.append(
            np.concatenate([gaps[0], *(part for pair in zip(chapters, gaps[1:], strict=True) for part in pair)])
        )
    bounds, bare = spans(np.cumsum([0, *map(len, texts)])), random.random((len(heads), 1)) < 0.5
    documents = debates.take(heads)._replace(
        terms=np.concatenate([pool[:0], *texts]),
        titles=bounds[: len(heads)] * ~bare,
        texts=bounds[len(heads) :],
        tags=debates.tags[heads] * ~bare,
        authors=np.where(bare[:, 0], NOBODY, openings.authors[heads]),
    )
    return View("compilation", documents, relevant, documents.authors)


def _filler(pool: Ints, size: int, random: np.random.Generator) -> Ints:
    """Real text with each word swapped for another about as common, so it repeats itself as real text does.

    Now and then most of it is unknown, like an annex in another language.
    """
    text = pool.take(np.arange(size * bool(len(pool))) + random.integers(len(pool) + 1), mode="wrap")
    # Ids are in order of frequency, so changing the low byte gives a word about as common. A swap holds for a page.
    swapped = text ^ random.integers(1, 256, size // 500 + 1, np.int32).repeat(500)[: len(text)]
    return np.where(random.random(len(text)) < random.random() ** 3, np.int32(-1), swapped)
