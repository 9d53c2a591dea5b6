"""Fits the interest model's signals, from speeches, the roster and authored documents."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from streamfilter.arrays import Floats, Sparse
from streamfilter.events import RosterEntry
from streamfilter.model.auto.signals import Signal
from streamfilter.model.auto.spans import DocumentSpans, spans
from streamfilter.model.auto.vectors import Rows
from streamfilter.model.classic.features import unit
from streamfilter.model.outside.interests import rows_of
from streamfilter.model.outside.signals import ConstituencyNames, Profiles
from streamfilter.text.counting import count
from streamfilter.text.hash_table import HashTable
from streamfilter.text.vocabulary import tag_key
from trainer.auto.examples import Examples, indicator
from trainer.auto.outside.statistics import counts_in, frequency, loyalty, presence, strongest
from trainer.auto.outside.subjects import phrase_counts
from trainer.auto.svm import GrowingSvm

_HALF_LIFE, _NEGLIGIBLE = 700, 0.05
"""In days. Interests last longer than roles do. A speech that weighs less than the second is left out."""
_PROFILE_WORDS, _DOCUMENT_WORDS = 1000, 150
"""How many words are kept of a profile, and of one speech or document."""
_SVM_COST = 0.3
_RARE_WORD_LOYALTY, _RARE_WORD_LOCALITY = 0.15, 0.05
"""The chance that two uses of a rare word come from one member, and from two members for one constituency."""


class InterestSignals:
    """The signals as the first `debates` debates and the first `authored` documents teach them."""

    def __init__(self, examples: Examples, own_names: Sparse, debates: int, authored: int) -> None:
        """`own_names` marks the stems of each member's name, which are no subject of theirs."""
        self._examples, self._own_names, members = examples, own_names, len(examples.members)
        recency = examples.recency(debates, _HALF_LIFE)
        rows = np.flatnonzero(np.append(recency, 0)[np.minimum(examples.turn_debates, debates)] > _NEGLIGIBLE)
        self._turns, self._recency = examples.turns.take(rows), recency[examples.turn_debates[rows]]
        self._speakers = eye_array(members, dtype=np.float32, format="csr")[examples.turn_members[rows]]
        self._speeches = rows_of(self._turns, examples.idf).matrix(len(examples.idf))
        self._documents = rows_of(examples.authored.take(slice(authored)), examples.idf).matrix(len(examples.idf))
        self._authors = examples.authors[:authored]
        self._rarity = _rarity(vstack([self._speeches, self._documents], format="csr"))
        counts = counts_in(self._turns.terms, self._turns.texts, len(examples.idf))
        # A subject is named again and again in one speech, and a turn of phrase is not.
        repeats = np.bincount(counts.indices[counts.data > 1], minlength=len(examples.idf))
        self._repeated = np.sqrt((repeats + 0.5) / (frequency(counts) + 3))

    def __iter__(self) -> Iterator[Signal]:
        loyal = loyalty(self._speeches, self._speakers, _RARE_WORD_LOYALTY)
        topical = self._rarity**1.5 * self._repeated * loyal**0.1
        # A long speech says more about its speaker than a remark does.
        spoken = self._speakers * (self._recency * np.sqrt(np.diff(self._speeches.indptr)))[:, None]
        subjects = self._of_members(self._speeches, topical, spoken)
        yield self._profiles("subjects", topical, subjects)
        yield self._svm(np.sqrt(self._rarity) * loyal**0.4 * self._repeated)

        names, seats = self._groups(lambda entry: [entry.constituency])
        if names:
            yield self._constituency_names(names, seats)
            local = self._rarity * np.log1p(loyalty(subjects, seats, _RARE_WORD_LOCALITY))
            yield self._profiles(
                "constituency's words", local, seats.T @ self._of_members(self._speeches, local, self._speakers), seats
            )
        names, parties = self._groups(lambda entry: [entry.party])
        if len(names) > 1:
            yield self._profiles("party's words", topical, _excess(parties, subjects), parties)
        names, committees = self._groups(lambda entry: entry.committees)
        if names:
            words, committees = presence(phrase_counts(self._examples, names)), unit(committees)
            yield self._profiles("committee named", self._rarity, words * (self._rarity * _rarity(words)), committees)
            yield self._profiles("committee's subjects", topical, _excess(committees, subjects).maximum(0), committees)
        if self._authors.nnz:
            weights = np.sqrt(self._rarity) * _rarity(self._documents)
            signed = self._of_members(self._documents, weights, unit(self._authors))
            yield self._profiles("authored", weights, signed)
            documents = strongest(self._weighted(self._documents, weights), _DOCUMENT_WORDS)
            yield self._profiles("nearest authored", weights, documents, self._authors.T.tocsr(), neighbours=True)
            if names:
                yield self._profiles(
                    "committee's documents", weights, _excess(committees, signed).maximum(0), committees
                )

    def _weighted(self, rows: Sparse, weights: Floats) -> Sparse:
        """Rows of unit length, with these weights in place of the idf."""
        data = rows.data * (weights / self._examples.idf).astype(np.float32)[rows.indices]
        return unit(csr_array((data, rows.indices, rows.indptr), rows.shape))

    def _of_members(self, rows: Sparse, weights: Floats, owners: Sparse) -> Sparse:
        return unit(self._without_own_names(owners.T.tocsr() @ self._weighted(rows, weights)))

    def _without_own_names(self, profiles: Sparse) -> Sparse:
        return profiles - profiles.multiply(self._own_names)

    def _profiles(
        self, name: str, weights: Floats, profiles: Sparse, owners: Sparse = None, neighbours: bool = False
    ) -> Profiles:
        ratio = (weights / self._examples.idf).astype(np.float32)
        kept = strongest(unit(csr_array(profiles, dtype=np.float32)), _PROFILE_WORDS) * ratio
        owners = eye_array(kept.shape[0]) if owners is None else owners
        return Profiles(name, ratio, _compact(kept.T), _compact(owners), neighbours)

    def _svm(self, weights: Floats) -> Profiles:
        """An update fits it only for newcomers: a model holds too few of the others' weights to go on from."""
        examples, newcomers = self._examples, self._examples.newcomers
        profiles = csr_array((len(newcomers), len(weights)), dtype=np.float32)
        if newcomers.any():
            rows = strongest(self._weighted(self._speeches, weights), _DOCUMENT_WORDS)
            spoke = self._speakers.astype(bool).toarray()[:, newcomers]
            svm = GrowingSvm(
                Rows(rows.data, rows.indices, rows.indptr.astype(np.int64)), len(weights), spoke, cost=_SVM_COST
            )
            places = eye_array(len(newcomers), dtype=np.float32, format="csr")[:, newcomers]
            profiles = places @ csr_array(svm.fit(self._recency, passes=0)).T
        signal = self._profiles("telling words", weights, self._without_own_names(csr_array(profiles)))
        if examples.update and (outside := examples.update.model.outside):
            earlier = next(one for one in outside.interests.signals if one.names == signal.names)
            assert isinstance(earlier, Profiles)
            kept = csr_array(
                earlier.profiles.T.tocsr()[examples.earlier_columns] * ~newcomers[:, None] / earlier.term_weights
            )
            kept.resize(profiles.shape)
            return replace(
                signal, profiles=_compact(signal.profiles + (self._without_own_names(kept) * signal.term_weights).T)
            )
        return signal

    def _groups(self, names_of: Callable[[RosterEntry], Iterable[str | None]]) -> tuple[list[str], Sparse]:
        """The names of the roster's constituencies, parties or committees, and who is in each: (members, names)."""
        groups: dict[str, int] = {}
        cells = {
            (member, groups.setdefault(tag_key(name), len(groups)))
            for member, entry in self._examples.roster.items()
            for name in names_of(entry)
            if name
        }
        return list(groups), indicator(cells, (len(self._examples.members), len(groups)))

    def _constituency_names(self, names: list[str], seats: Sparse) -> ConstituencyNames:
        """A word of a name points at its members as far as they are the ones who use it. A capital city's does not."""
        tokens = self._examples.vocabulary.lexicon.read(
            [name.encode(errors="replace") for name in names], [0] * len(names)
        )
        titles = spans(tokens.indptr)
        keys, bounds = ConstituencyNames.keys_in(
            DocumentSpans(tokens.terms, self._turns.tag_ids, titles, titles * 0, titles * 0, titles[:, 0])
        )
        table = HashTable(distinct := np.unique(keys[keys >= 0]))
        named = presence(count(table.find(keys), bounds, len(distinct))).T.tocsr()
        keys, bounds = ConstituencyNames.keys_in(self._turns)
        used = presence(count(table.find(keys), bounds, len(distinct)))
        key, seat = named.nonzero()
        own = (used.T @ (self._speakers @ seats)).toarray()[key, seat]
        precision = (own + 1 / named.sum(axis=1)[key]) / (frequency(used)[key] + 3)
        lift = np.log(precision * seats.shape[0] / seats.sum(axis=0)[seat]).clip(0)
        weights = csr_array((lift / np.sqrt(named.sum(axis=0))[seat], (key, seat)), named.shape)
        return ConstituencyNames(distinct, _compact(weights @ seats.T))


def _rarity(rows: Sparse) -> Floats:
    """An idf without the usual added 1, so that a word that is in every row counts for nearly nothing."""
    return np.asarray(np.log((2 + rows.shape[0]) / (1 + frequency(rows))))


def _excess(groups: Sparse, profiles: Sparse) -> Sparse:
    """How much more each group's members use each word than the average member does."""
    groups, active = presence(groups), np.diff(profiles.indptr) > 0
    sizes = (groups.T @ active)[:, None]
    excess = (groups.T @ profiles).toarray() - sizes * (profiles.sum(axis=0) / max(active.sum(), 1))
    return csr_array(excess)


def _compact(matrix: Sparse) -> Sparse:
    matrix = csr_array(matrix, dtype=np.float32)
    matrix.eliminate_zeros()
    return csr_array((matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)), matrix.shape)
