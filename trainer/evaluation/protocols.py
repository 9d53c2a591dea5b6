"""Ways to split a corpus into what is learnt from and what is routed, and ways to show a debate as a document."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import NamedTuple

from streamfilter.errors import SettingsError, TrainingError
from streamfilter.events import Document
from trainer.corpus import Corpus, Debate
from trainer.evaluation.masking import NameMask

VIEWS = {
    "live": ("title", "opening"),
    "paper": ("transcript",),
    "holdout": ("title", "opening", "transcript"),
    "kfold": ("title", "opening", "transcript"),
}
_LIVE_BLOCKS = 8


class Split(NamedTuple):
    """The indices of the debates to train on, and of those to route."""

    train: Sequence[int]
    test: Sequence[int]


@dataclass(frozen=True)
class Plan:
    """What to train on and what to route. The splits of one run are pooled, and runs are averaged."""

    protocol: str
    whole: Corpus
    """Cut down to the debates in which a judged member spoke."""
    judged: tuple[str, ...]
    runs: list[list[Split]]
    views: tuple[str, ...]

    @property
    def debates(self) -> Sequence[Debate]:
        return self.whole.debates

    @cached_property
    def mask(self) -> NameMask:
        return NameMask.of(self.whole)

    def corpus(self, split: Split) -> Corpus:
        """The corpus of a split's training debates, with the authored documents that give no test debate away."""
        tested = [self.debates[index] for index in split.test]
        if self.protocol == "live" and (start := tested[0].date):
            authored = [each for each in self.whole.authored if each.date and each.date < start]
        else:
            names = {name for debate in tested for name in (debate.id, debate.title) if name}
            authored = [each for each in self.whole.authored if names.isdisjoint((each.id, each.title))]
        return replace(self.whole, debates=[self.debates[index] for index in split.train], authored=authored)

    def weeks(self, tested: Sequence[int]) -> float | None:
        """How long the parliament takes to hold as many debates as these, at the pace of their period."""
        dates = [date for index in tested if (date := self.debates[index].date)]
        if not dates:
            return None
        first, last = min(dates), max(dates)
        held = sum(first <= debate.date <= last for debate in self.debates if debate.date)
        return max(((last - first).days + 1) / 7, 1) * len(tested) / held


def make_plan(
    corpus: Corpus,
    protocol: str,
    *,
    min_debates: int = 10,
    repeats: int | None = None,
    folds: int = 5,
    dev: bool = False,
) -> Plan:
    """Split a corpus by a protocol. Members with `min_debates` are judged, on the debates in which any of them spoke.

    `dev` drops the last fifth.
    """
    spoken = Counter(mp_id for debate in corpus.debates for mp_id in debate.speakers)
    judged = {mp_id for mp_id, debates in spoken.items() if debates >= min_debates}
    if not judged:
        raise TrainingError(
            f"no member spoke in {min_debates} debates (the most is {max(spoken.values(), default=0)}), "
            "so there is nobody to judge: give more speeches, or lower --min-debates"
        )
    if repeats is not None and protocol in ("live", "kfold"):
        raise SettingsError(f"--repeats draws random splits, which the {protocol} protocol does not use")
    debates = [debate for debate in corpus.debates if debate.speakers & judged]
    debates = debates[: len(debates) * 4 // 5] if dev else debates
    if len(debates) < (least := max(5, folds * (protocol == "kfold"))):
        raise TrainingError(f"splitting the corpus takes at least {least} debates, and it has {len(debates)}")
    if protocol == "live":
        runs = [_blocks(debates)]
    elif protocol == "kfold":
        order = Random(0).sample(range(len(debates)), len(debates))
        runs = [[_holding(order[fold::folds], len(debates)) for fold in range(folds)]]
    else:
        seeds = range(repeats or (5 if protocol == "paper" else 1))
        runs = [[_holding(Random(seed).sample(range(len(debates)), len(debates) // 5), len(debates))] for seed in seeds]
    titled = any(debate.title for debate in debates)
    responses = any(len(debate.speakers) > 1 for debate in debates)
    views = tuple(view for view in VIEWS[protocol] if {"title": titled, "opening": responses}.get(view, True))
    return Plan(protocol, replace(corpus, debates=debates), tuple(sorted(judged)), runs, views or ("transcript",))


def document(debate: Debate, view: str) -> Document:
    """The debate as it would arrive: an order paper's `title`, that with the `opening` speech, or the `transcript`."""
    first = debate.speeches[0]
    if view == "transcript":
        return debate.document().model_copy(update={"title": None, "tags": ()})
    heading = Document.model_construct(
        id=debate.id, title=debate.title, tags=debate.tags, date=debate.date, language=first.language
    )
    return heading if view == "title" else heading.model_copy(update={"text": first.text, "authors": (first.mp_id,)})


def _holding(test: Sequence[int], size: int) -> Split:
    return Split(sorted(set(range(size)) - set(test)), sorted(test))


def _blocks(debates: Sequence[Debate]) -> list[Split]:
    """The last fifth in consecutive blocks, each trained on all before it. No block splits a sitting day."""
    dates = [debate.date for debate in debates]
    steps = range(4 * _LIVE_BLOCKS, 5 * _LIVE_BLOCKS)
    starts = {dates[len(dates) * step // (5 * _LIVE_BLOCKS)] for step in steps}
    if not (cuts := sorted({dates.index(date) for date in starts if date} - {0})):
        raise TrainingError(
            "the live protocol replays the debates in order of date, and these have too few different dates: "
            "use --protocol holdout or kfold"
        )
    return [Split(range(start), range(start, stop)) for start, stop in pairwise([*cuts, len(debates)])]
