"""The corpus as arrays: its vocabulary, and each debate's words, tags, speakers and age."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar, cast

import numpy as np
from scipy.sparse import csr_array

from streamfilter.arrays import Bools, Floats, Ints, Sparse
from streamfilter.errors import TrainingError
from streamfilter.events import RosterEntry
from streamfilter.model.auto.scorer import AutoScorer
from streamfilter.model.auto.spans import NOBODY, DocumentSpans, spans
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.model import Member, Model
from streamfilter.text import Vocabulary
from streamfilter.text.counting import count
from streamfilter.text.vocabulary import inverse_frequency, renumber, tag_key
from trainer.auto.term_cache import TermCache, Text
from trainer.corpus import Corpus

MAX_STEMS = 40_000
MAX_TAGS = 4000
_AUTHORED_WORDS = 2000
"""How much of an authored document is learnt from."""
_OTHER_USE = 2
"""A word of the roster or of an authored document is kept as if so many recent debates had it."""

_NEWCOMER_SHARE, _NEWCOMER_DAYS = 0.25, 240
"""An update fits a member afresh if this share of their debates are new, under this half-life."""
_Signal = TypeVar("_Signal")
_Array = TypeVar("_Array", Floats, Ints)


class Update(NamedTuple):
    """An earlier model to build on, since nothing that it learnt has changed. Stems keep their ids."""

    model: Model
    new: Bools
    """The debates that it has not learnt."""

    def signal(self, kind: type[_Signal]) -> _Signal:
        """The earlier model's signal of this class."""
        assert isinstance(self.model.scorer, AutoScorer)
        return next(signal for signal in self.model.scorer.signals if isinstance(signal, kind))


@dataclass(frozen=True)
class Examples:
    """Debates in the order in which they are learnt. A turn is all that one member said in one debate."""

    vocabulary: Vocabulary
    members: tuple[Member, ...]
    """Those who spoke, and then those known from the roster alone."""
    roster: dict[int, RosterEntry]
    """By the member's index."""
    sitting: Bools
    """Who has neither left nor fallen silent."""
    debates: DocumentSpans
    """Title, tags and all the speeches."""
    openings: DocumentSpans
    """Title, tags and the first speech, with its speaker as the author."""
    turns: DocumentSpans
    turn_debates: Ints
    turn_members: Ints
    spoke: Bools
    """Shaped (debates, members)."""
    governed: Bools
    """Who spoke for the government, shaped like `spoke`."""
    ages: Floats
    """Days before the latest sitting."""
    authored: DocumentSpans
    """Documents that members wrote or signed, oldest first."""
    authors: Sparse
    """Shaped (authored documents, members)."""
    update: Update | None

    @classmethod
    def of(cls, corpus: Corpus, cache: TermCache, order: Ints, ages: Floats, update: Update | None) -> Self:
        """Lay out the debates at `order`. `ages` are in the corpus's own order."""
        members, left = _members(corpus, timeless=not ages.any()), _left(corpus)
        debates, columns = [corpus.debates[i] for i in order], {member.id: i for i, member in enumerate(members)}
        roster = {columns[entry.id]: entry for entry in corpus.roster if entry.id in columns}
        governed = np.zeros((len(debates), len(columns)), bool)
        pieces, firsts, turns = list[Text](), [], []
        for row, debate in enumerate(debates):
            by_member: dict[int, list[Text]] = {}
            for speech in debate.speeches:
                by_member.setdefault(columns[speech.mp_id], []).append((speech, speech.language))
                if speech.role == "government":
                    governed[row, columns[speech.mp_id]] = True
            firsts.append((len(pieces), next(iter(by_member))))
            pieces.append((debate.title or "", debate.speeches[0].language))
            for member, speeches in by_member.items():
                turns.append((len(pieces), len(pieces) + len(speeches), row, member))
                pieces += speeches
        (terms, edges), (first, opener), turn = cache.terms(pieces), np.array(firsts).T, np.array(turns)
        title, opening = spans(edges)[first], spans(edges)[first + 1]
        bounds = np.append(title[:, 0], len(terms))
        other_terms, other_edges = cache.terms(other_texts(corpus))
        earlier = update.model.vocabulary.stems if update else ()
        stems, ids, stem_counts = _stems(cache, terms, bounds, ages[order], other_terms, earlier)
        signed = spans(other_edges)[: 2 * len(corpus.authored)]
        signed = np.minimum(signed, signed[:, :1] + _AUTHORED_WORDS)
        cells = {(row, columns[a]) for row, one in enumerate(corpus.authored) for a in one.authors if a in columns}
        tags, tag_ids, tag_spans, tag_counts = _tags([debate.tags for debate in debates])
        idf = inverse_frequency(np.concatenate([stem_counts, tag_counts]), len(debates))
        texts = np.stack([title[:, 1], bounds[1:]], axis=1)
        whole = DocumentSpans(ids[terms], tag_ids, title, texts, tag_spans, np.full(len(debates), NOBODY))
        return cls(
            Vocabulary.of(cache.analysis, stems, np.empty(0, np.int64), tags, idf),
            members,
            roster,
            np.array([not (m.id in left or (m.dormant and i not in roster)) for i, m in enumerate(members)]),
            whole,
            whole._replace(texts=opening, authors=opener.copy()),
            whole.take(turn[:, 2])._replace(texts=edges[turn[:, :2]].copy(order="C")),
            turn[:, 2],
            turn[:, 3],
            np.pad(corpus.spoke()[order], ((0, 0), (0, len(members) - len(corpus.members)))),
            governed,
            ages[order],
            DocumentSpans(
                ids[other_terms],
                tag_ids,
                signed[::2].copy(),
                signed[1::2].copy(),
                signed[::2] * 0,
                np.full(len(signed) // 2, NOBODY),
            ),
            indicator(cells, (len(corpus.authored), len(members))),
            update,
        )

    @property
    def idf(self) -> Floats:
        """Of the stems."""
        return self.vocabulary.idf[: len(self.vocabulary.stems)]

    @cached_property
    def debate_words(self) -> Rows:
        """Each debate's tf-idf row. Its title counts for little, since titles have a classifier of their own."""
        return self.debates.words(self.idf, title_weight=0.2)

    @cached_property
    def earlier_columns(self) -> Ints:
        """Each member's column in the model that is being updated, or NOBODY."""
        columns = self.update.model.columns if self.update else {}
        return np.array([columns.get(member.id, NOBODY) for member in self.members])

    @cached_property
    def newcomers(self) -> Bools:
        """The members of whom that model knows too little to build on: all of them, if there is none."""
        recency = self.recency(len(self.ages), _NEWCOMER_DAYS)
        new = self.update.new if self.update else np.ones(len(recency), bool)
        mostly_new = recency[new] @ self.spoke[new] > _NEWCOMER_SHARE * (recency @ self.spoke)
        return np.asarray(mostly_new | (self.earlier_columns == NOBODY))

    def for_all_stems(self, earlier: _Array, fill: float = 0) -> _Array:
        """An earlier model's array with a row for each stem, filled up for the stems that are new."""
        added = np.full((len(self.idf) - len(earlier), *earlier.shape[1:]), fill, earlier.dtype)
        return cast(_Array, np.concatenate([earlier, added]))

    def passes(self, known: int) -> int:
        """How often an SVM goes over the first `known` debates. The final fit, on all of them, gets a second pass."""
        return 1 + (known == len(self.ages))

    def recency(self, known: int, half_life: float) -> Floats:
        """The weight of each of the first `known` debates, counting back from the last of them."""
        return np.asarray(0.5 ** ((self.ages[:known] - self.ages[:known].min()) / half_life), np.float32)


def other_texts(corpus: Corpus) -> list[Text]:
    """The texts besides the speeches whose words the model must know: each authored document's two, then the seats'."""
    authored = [(text or "", one.language) for one in corpus.authored for text in (one.title, one.text)]
    return [
        *authored,
        *((name, None) for entry in corpus.roster for name in (entry.constituency or "", *entry.committees)),
    ]


def indicator(cells: Iterable[tuple[int, int]], shape: tuple[int, int]) -> Sparse:
    """A matrix with ones in these cells."""
    places = np.array(sorted(cells), np.int32).reshape(-1, 2)
    return csr_array((np.ones(len(places), np.float32), tuple(places.T)), shape)


def _members(corpus: Corpus, timeless: bool) -> tuple[Member, ...]:
    known = {member.id for member in corpus.members} | _left(corpus)
    authors = {author for document in corpus.authored for author in document.authors}
    silent = [
        Member(entry.id, entry.name)
        for entry in corpus.roster
        if entry.id not in known and (entry.committees or entry.constituency or entry.id in authors)
    ]
    return (*(replace(member, dormant=False) if timeless else member for member in corpus.members), *silent)


def _left(corpus: Corpus) -> set[str]:
    """Who no longer sits. Training never reads the clock, so the day is the latest sitting or the latest arrival."""
    day = max([corpus.latest_sitting or dt.date.min, *(entry.start for entry in corpus.roster if entry.start)])
    return {entry.id for entry in corpus.roster if entry.absence(day)}


def _stems(
    cache: TermCache, terms: Ints, bounds: Ints, ages: Floats, others: Ints, earlier: tuple[str, ...]
) -> tuple[dict[str, str], Ints, Ints]:
    """The `earlier` stems, then the commonest others, favouring recent ones: spellings, new ids and frequencies."""
    names, spellings = cache.stems, cache.spellings
    counts = count(terms, bounds, len(names))
    counts.data[:] = 1
    found, use = np.stack([np.ones(len(ages)), 0.5 ** (ages / 730)]) @ counts
    use = use + _OTHER_USE * np.bincount(others, minlength=len(names)).clip(max=10)
    by_name = np.array(sorted(np.flatnonzero(use).tolist(), key=names.__getitem__), np.int64)
    commonest = by_name[np.argsort(-use[by_name], kind="stable")[:MAX_STEMS]].tolist()
    ids = {name: stem for stem, name in enumerate(names)}
    kept = list(dict.fromkeys([*map(ids.__getitem__, earlier), *commonest]))
    if not found.any():
        raise TrainingError("the speeches hold no word to learn from")
    return {names[stem]: spellings[stem] for stem in kept}, renumber(np.array(kept), len(names)), found[kept]


def _tags(tags: list[tuple[str, ...]]) -> tuple[list[str], Ints, Ints, Ints]:
    """The commonest tags first: their spellings, each debate's sorted ids and span, and their frequencies."""
    keys = {tag: tag_key(tag) for tag in dict.fromkeys(tag for group in tags for tag in group)}
    found = Counter(key for group in tags for key in {keys[tag] for tag in group})
    ids = {key: i for i, key in enumerate(sorted(found, key=lambda key: (-found[key], key))[:MAX_TAGS])}
    rows = [sorted({ids[keys[tag]] for tag in group if keys[tag] in ids}) for group in tags]
    spelling = {key: tag for tag, key in keys.items()}
    flat = np.array([tag for row in rows for tag in row], np.int32)
    frequencies = np.array([found[key] for key in ids], np.int64)
    return [spelling[key] for key in ids], flat, spans(np.cumsum([0, *map(len, rows)])), frequencies
