"""Interventions, grouped into the debates that a model learns from."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from streamfilter.arrays import Bools
from streamfilter.errors import TrainingError
from streamfilter.events import Document, RosterEntry
from streamfilter.model.member import Member
from streamfilter.text import detect_language, language_code
from trainer.corpus.speeches import Speech

TEACHING_ROLES = ("member", "government")
DORMANT_AFTER_DAYS = 365
"""Of silence while the parliament sat. A recess counts for at most `LONGEST_GAP_DAYS`."""
LONGEST_GAP_DAYS = 60
_DAYS_A_DEBATE = 2


@dataclass(frozen=True)
class Debate:
    """The speeches of members and government in one debate, in order. A speech without a debate is its own."""

    id: str
    date: dt.date | None
    title: str | None
    tags: tuple[str, ...]
    speeches: tuple[Speech, ...]

    @cached_property
    def speakers(self) -> frozenset[str]:
        return frozenset(speech.mp_id for speech in self.speeches)

    def document(self) -> Document:
        """The whole debate as one document."""
        text = "\n".join(speech.text for speech in self.speeches)
        language = self.speeches[0].language
        return Document.model_construct(id=self.id, title=self.title, text=text, tags=self.tags, language=language)


@dataclass(frozen=True)
class Corpus:
    """Debates, oldest first. Undated ones come before the dated, in the order of their ids."""

    debates: Sequence[Debate]
    roster: Sequence[RosterEntry] = ()
    """One entry for each person, under the id that their speeches have."""
    authored: Sequence[Document] = ()
    """Documents whose `authors` show what those members care about, oldest first."""

    @classmethod
    def of(cls, interventions: Iterable[Speech]) -> Self:
        """Group the speeches that teach interests. Of several with one id, the last counts."""
        speeches = [speech for speech in {s.id: s for s in interventions}.values() if speech.role in TEACHING_ROLES]
        # One id may cover a whole sitting, or be used again each day, so titles and dates tell its debates apart.
        # A table may give them on a debate's first row only.
        titles = {speech.debate_id: speech.title for speech in speeches if speech.title}
        dates = {speech.debate_id: speech.date for speech in speeches if speech.date}
        groups: defaultdict[tuple[object, ...], list[Speech]] = defaultdict(list)
        for speech in speeches:
            if debate_id := speech.debate_id:
                groups[debate_id, speech.title or titles.get(debate_id), speech.date or dates.get(debate_id)].append(
                    speech
                )
            else:
                groups[(speech.title, speech.date) if speech.title and speech.date else (speech.id,)].append(speech)
        return cls.ordered(map(_debate, groups.values()))

    @classmethod
    def ordered(cls, debates: Iterable[Debate]) -> Self:
        """From debates in any order."""
        return cls(sorted(debates, key=lambda debate: (debate.date or dt.date.min, debate.id, debate.speeches[0].id)))

    @cached_property
    def ages(self) -> np.ndarray[Any, np.dtype[np.float64]]:
        """Each debate's days before the latest sitting. An undated debate has the median age.

        A gap counts only as far as debates after it bear it out, so a mistyped date ages nothing.
        """
        days = np.array([debate.date.toordinal() if debate.date else 0 for debate in self.debates])
        ages = np.zeros(len(days))
        if (dated := days > 0).any():
            sittings, index, held = np.unique(days[dated], return_inverse=True, return_counts=True)
            longest = np.minimum(_DAYS_A_DEBATE * held[::-1].cumsum()[::-1], LONGEST_GAP_DAYS)
            elapsed = np.cumsum(np.minimum(np.diff(sittings, prepend=sittings[0]), longest))
            ages[dated] = elapsed[-1] - elapsed[index]
            ages[~dated] = np.median(ages[dated])
        return ages

    @cached_property
    def latest_sitting(self) -> dt.date | None:
        """The last date, but for up to three that stand more than a year after all the others: those are mistyped."""
        dates = sorted({debate.date for debate in self.debates if debate.date})
        leaps = (before for before, after in pairwise(dates[1:][-4:]) if (after - before).days > 365)
        return next(leaps, dates[-1] if dates else None)

    @cached_property
    def members(self) -> tuple[Member, ...]:
        """Everyone who spoke, in the order of their ids."""
        debates = Counter(mp_id for debate in self.debates for mp_id in debate.speakers)
        last = {speech.mp_id: (speech, i) for i, debate in enumerate(self.debates) for speech in debate.speeches}
        return tuple(
            Member(
                id=mp_id,
                name=speech.mp_name,
                debates=debates[mp_id],
                last_spoke=speech.date.isoformat() if speech.date else None,
                government=speech.role == "government",
                dormant=bool(speech.date and self.ages[index] > DORMANT_AFTER_DAYS),
            )
            for mp_id, (speech, index) in sorted(last.items())
        )

    def spoke(self) -> Bools:
        """Who spoke where, shaped (debates, members)."""
        columns = {member.id: column for column, member in enumerate(self.members)}
        spoke = np.zeros((len(self.debates), len(columns)), bool)
        for row, debate in enumerate(self.debates):
            spoke[row, [columns[mp_id] for mp_id in debate.speakers]] = True
        return spoke

    def languages(self, default: str | None = None) -> tuple[str, ...]:
        """The languages in use, the main one first. Records that name none are in `default`, or in the one detected."""
        if not self.debates:
            raise TrainingError("there is no speech by a member or the government to learn from")
        speeches = [speech for debate in self.debates for speech in debate.speeches]
        counts = Counter(language_code(speech.language) for speech in speeches if speech.language)
        if unnamed := [speech for speech in speeches if not speech.language]:
            sample = unnamed[:: len(unnamed) // 50 + 1]
            main = language_code(default) if default else detect_language([speech.text for speech in sample])
            counts[main] += len(unnamed)
        # A few quotations in another language do not make a parliament bilingual.
        return tuple(code for code, count in counts.most_common() if count >= counts.total() / 100)

    def summary(self) -> dict[str, Any]:
        """What a model's `info` says of its corpus."""
        return {
            "debates": len(self.debates),
            "interventions": sum(len(debate.speeches) for debate in self.debates),
            "latest_sitting": self.latest_sitting and self.latest_sitting.isoformat(),
        }


def _debate(speeches: list[Speech]) -> Debate:
    speeches.sort(key=lambda speech: (speech.position or 0, len(speech.id), speech.id))
    title = next((speech.title for speech in speeches if speech.title), None)
    date = next((speech.date for speech in speeches if speech.date), None)
    tags = next((speech.tags for speech in speeches if speech.tags), ())
    return Debate(speeches[0].debate_id or speeches[0].id, date, title, tags, tuple(speeches))
