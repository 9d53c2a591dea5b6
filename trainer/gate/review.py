"""The gate's checks on one corpus. docs/training.md has them as a table."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from streamfilter.model.model import Model
from trainer.corpus import Corpus
from trainer.gate.outside import has_steady_volume
from trainer.gate.record import GateRecord, unseen_by
from trainer.gate.refusal import RefusedError
from trainer.gate.sample import Alerts, DebateSample, PairCounts, Routers

MAX_SLICE = 200
"""The slice is the newest fifth of the debates, up to this many."""
_LEAST_HITS = 8
"""A shortfall counts only where at least this many hits were expected. Below that it is noise."""
_CLEARLY_WORSE, COLLAPSED = 0.65, 1 / 3
"""Shares of the usual skill. Sittings vary, so only a large fall is evidence of bad data."""
_ROUTINE_SKILL, _ROUTINE_AGREEMENT = 0.5, 0.7
"""A trial is spared only above this share of the usual skill, and this agreement with the model in service."""
_ROUTINE_ADDITION, _ROUTINE_GROWTH = 0.03, 1.25
"""It is not spared after a larger share of new debates, or once the corpus is this many times that of the last."""
_NEWCOMERS_SHARE = 0.15
"""Of the slice's speakers. From here on, an election is assumed."""
_PRESUMED_SKILL = 0.2
"""The least that is credited to a model in service which never had a trial."""
_REFERENCE_HALF_LIFE = 1000
"""In debates, so that a parliament may slowly become harder to predict."""


class Review:
    """Checks of new fits on a corpus, against the model in service if there is one. A failure raises `RefusedError`."""

    def __init__(self, corpus: Corpus, serving: Model | None, routers: Routers) -> None:
        self._routers = routers
        self._corpus, self._serving, self._past = corpus, serving, GateRecord.of(serving)
        unseen = unseen_by(serving) if serving else lambda debate: False
        latest = corpus.latest_sitting
        # Newest last. A mistyped date in the future, or a few undated debates among dated ones, are not the newest.
        ordered = sorted(corpus.debates, key=lambda d: (bool(d.date and latest and d.date <= latest), unseen(d)))
        newest = ordered[-min(len(ordered) // 5, MAX_SLICE) :]
        held_out = set(map(id, newest))
        self.earlier = replace(corpus, debates=[debate for debate in corpus.debates if id(debate) not in held_out])
        self.slice = newest
        self.sample = DebateSample(newest, routers)
        self._unseen = np.array([unseen(debate) for debate in newest])
        self._seen = [debate for debate in ordered if not unseen(debate)]
        self._served = self.sample.alerts(serving) if serving else None

    def _rival(self, model: Model) -> Model | None:
        """The model in service, unless `model` succeeds it as a new kind, whose alerts are meant to differ."""
        upgrade = self._serving and has_steady_volume(model) and not has_steady_volume(self._serving)
        return None if upgrade else self._serving

    def looks_routine(self) -> bool:
        """Whether few debates are new, and the model in service predicts them and the earlier ones as usual."""
        if self._served is None or self._past.reference is None:
            return False
        size = len(self._corpus.debates)
        little = size - len(self._seen) <= max(len(self._unseen) / 2, size * _ROUTINE_ADDITION)
        grown = size > self._past.trial_size * _ROUTINE_GROWTH
        both = (self._recent, self._on_learnt_debates)
        return (
            little and not grown and not any(_falls_short(each, _ROUTINE_SKILL, self._past.reference) for each in both)
        )

    def routine(self, model: Model) -> GateRecord | None:
        """Pass a model that treats the debates known to both much as the one in service does."""
        if self._rival(model) is None:
            return None
        assert self._learnt is not None
        past, served = self._learnt
        agreement = past.count(past.alerts(model), against=served).skill
        if agreement < _ROUTINE_AGREEMENT:
            return None
        self.check_volume(model, self.sample.alerts(model))
        reason = (
            f"it agrees with the model in service ({agreement:.2f}), and recent debates were predicted with skill "
            f"{self._recent.skill:.2f} before they were learnt"
        )
        return self._past.model_copy(update={"check": "routine", "reason": reason, "recent": self._recent})

    def trial(self, fit: Model) -> GateRecord:
        """Judge a fit that left out the slice."""
        alerts = self.sample.alerts(fit)
        counts = self.sample.count(alerts)
        found = (
            f"skill {counts.skill:.2f} (micro-F {counts.micro_f:.2f}) on the newest {counts.debates} debates, held out"
        )
        reference = self._past.reference or 0
        if self._served is not None and self._rival(fit):
            self._check_against_served(alerts, self._served)
            self._check_past(counts)
            self._check_skill(counts, found)
        elif self._served is not None:
            self._check_past(counts)
            self._check_new_debates(self._served)
            reference = 0
        size = len(self._corpus.debates)
        faded = reference * 0.5 ** (max(size - self._past.trial_size, 0) / _REFERENCE_HALF_LIFE)
        reason = found + ("; many of their speakers are new, as after an election" if self.new_parliament else "")
        return GateRecord(
            check="trial", reason=reason, reference=max(counts.skill, faded), trial_size=size, recent=counts
        )

    def check_volume(self, model: Model, alerts: Alerts) -> None:
        """Refuse a flood: of the whole house, or, compared with the model in service, of any part of it."""
        speakers, members = float(self.sample.spoke.sum(axis=1).mean()), self._routers.audience_size(model)

        def flood(sent: float, kind: str, contrast: str) -> RefusedError:
            return RefusedError(f"it would flood members: {sent:.1f} of {members} alerted for each {kind}, {contrast}")

        for kind, sent in [("document", alerts.per_debate), ("title", self.sample.alerts_per_title(model))]:
            if sent > max(4 * speakers, members / 4):
                raise flood(sent, kind, f"where {speakers:.1f} speak in a debate")
        if self._served is None or self.new_parliament or not self._rival(model):
            return
        if alerts.per_debate > 3 * max(self._served.per_debate, speakers):
            raise flood(alerts.per_debate, "document", f"up from {self._served.per_debate:.1f}")
        before = np.maximum(self._served.speakers.mean(axis=0), self.sample.spoke.mean(axis=0))
        if swamped := int(((alerts.speakers.mean(axis=0) > 0.9) & (before < 0.3)).sum()):
            raise RefusedError(f"it would flood {swamped} of {members} members with nearly every document")

    def _check_against_served(self, alerts: Alerts, served: Alerts) -> None:
        """Refuse a fit that is clearly worse than the model in service, on debates that neither has seen."""
        new, old = self.sample.count(alerts, self._unseen), self.sample.count(served, self._unseen)
        level = self._unseen.mean() > 0.75  # otherwise the model in service is the more recent of the two
        if level and _falls_short(new, _CLEARLY_WORSE, old.skill) and new.micro_f < old.micro_f:
            raise RefusedError(
                f"it is clearly worse: skill {new.skill:.2f} against {old.skill:.2f} for the model in service, on "
                f"{new.debates} debates that neither has seen. Check the speakers of what was imported"
            )

    def _check_past(self, trial: PairCounts) -> None:
        """Refuse speaker ids that were swapped throughout. A trial cannot see that, but the model in service can."""
        assert self._serving is not None
        # After an election, a model rightly stops predicting those who spoke before it.
        if self.new_parliament or self._learnt is None or self._usual_skill < trial.skill / 2:
            return
        past, _ = self._learnt
        known = np.array([mp_id in self._serving.columns for mp_id in past.speakers])
        same_ids = past.spoke[:, known].sum() > past.spoke.sum() / 2
        if same_ids and _falls_short(self._on_learnt_debates, COLLAPSED, self._recent_usual_skill):
            raise RefusedError(
                f"the speakers of past debates have changed: the model in service learnt them, yet now has skill "
                f"{self._on_learnt_debates.skill:.2f} on them. Check the speakers of what was imported"
            )

    def _check_new_debates(self, served: Alerts) -> None:
        """Refuse new debates that the model in service cannot predict. This judges the data, whatever the fit is."""
        counts = self.sample.count(served, self._unseen)
        if self._past.reference and not self.new_parliament and _falls_short(counts, COLLAPSED, self._usual_skill):
            raise RefusedError(
                f"the new debates are clearly worse predicted: skill {counts.skill:.2f}, against "
                f"{self._usual_skill:.2f} before. Check the speakers of what was imported"
            )

    def _check_skill(self, trial: PairCounts, found: str) -> None:
        """Refuse a fall in skill. The bar is higher when few debates are new, since they cannot then be its cause."""
        lately = self._recent_usual_skill if self._unseen.mean() < 0.25 and self._past.reference is not None else 0
        presumed = _PRESUMED_SKILL if self._past.reference is None else 0
        for share, usual in [(COLLAPSED, max(self._usual_skill, presumed)), (_CLEARLY_WORSE, lately)]:
            if _falls_short(trial, share, usual) and not self.new_parliament:
                raise RefusedError(
                    f"it is clearly worse: {found}, against {usual:.2f} before. Check the speakers of what was imported"
                )

    @cached_property
    def _usual_skill(self) -> float:
        """The skill of the model in service. For one from `train`, a low estimate from what it measured or shows."""
        assert self._serving is not None
        if self._past.reference is not None:
            return self._past.reference
        if validation := self._serving.info.get("validation"):
            return float(validation.get("micro_f", 0)) * 0.75
        return self._on_learnt_debates.skill / 2

    @property
    def _recent_usual_skill(self) -> float:
        """The usual skill, or less if the last debates that the model in service learnt were hard."""
        return min(self._usual_skill, self._past.recent.skill) if self._past.recent.debates else self._usual_skill

    @cached_property
    def _learnt(self) -> tuple[DebateSample, Alerts] | None:
        """The newest debates that the model in service has learnt from, and its alerts for them."""
        if self._serving is None or not self._seen:
            return None
        past = DebateSample(self._seen[-len(self._unseen) :], self._routers)
        return past, past.alerts(self._serving)

    @cached_property
    def _on_learnt_debates(self) -> PairCounts:
        """How the model in service matches the speakers that the corpus now gives for debates that it learnt."""
        return self._learnt[0].count(self._learnt[1]) if self._learnt else PairCounts()

    @cached_property
    def _recent(self) -> PairCounts:
        """How new debates were predicted lately. Carried from model to model, so bad data cannot pass day by day."""
        assert self._served is not None
        return self._past.recent.followed_by(self.sample.count(self._served, self._unseen), len(self._unseen) // 2)

    @cached_property
    def new_parliament(self) -> bool:
        """Whether the slice looks like an election: several people speak in it far more than they ever had."""
        history = Counter(mp_id for debate in self.earlier.debates for mp_id in debate.speakers)
        turns = self.sample.spoke.sum(axis=0)
        new = (turns >= 2) & (turns > [history[mp_id] for mp_id in self.sample.speakers])
        return bool(new.sum() >= 2 and turns[new].sum() >= _NEWCOMERS_SHARE * turns.sum())


def _falls_short(counts: PairCounts, share: float, usual: float) -> bool:
    """Whether the skill is below this share of the usual, on enough evidence to say so."""
    return usual * counts.relevant >= _LEAST_HITS and counts.skill < share * usual
