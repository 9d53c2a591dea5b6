"""Fits a model and checks it. A routine rebuild costs one fit; any other tries one without the newest debates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from streamfilter.events import Document
from streamfilter.model.model import Model
from streamfilter.model.store.watcher import warm_up
from streamfilter.settings import Settings
from trainer.corpus import Corpus
from trainer.gate.outside import OutsideCheck
from trainer.gate.record import GateRecord, undated_checksums
from trainer.gate.refusal import MIN_DEBATES, RefusedError
from trainer.gate.review import COLLAPSED, Review
from trainer.gate.sample import Routers
from trainer.methods import Fitter, Progress, make_fitter


class Gate:
    """Builds models that have passed the checks. It keeps its fitter between builds, to reuse earlier work."""

    def __init__(self, new_fitter: Callable[[], Fitter], *, strict: bool = True, beta: float | None = None) -> None:
        self._new_fitter, self._strict, self._beta = new_fitter, strict, beta or 1
        self._fitter = new_fitter()

    @classmethod
    def configured(cls, settings: Settings) -> Self:
        """The gate for the method that the settings name."""
        new_fitter = partial(make_fitter, settings.method, settings.language, beta=settings.beta)
        return cls(new_fitter, strict=settings.gate, beta=settings.beta)

    def forget(self) -> None:
        """Drop whatever the fitter has kept."""
        self._fitter = self._new_fitter()

    def build(
        self,
        corpus: Corpus,
        serving: Model | None,
        progress: Progress = lambda done, total: None,
        published: Sequence[Document] = (),
    ) -> Model:
        """A model of the whole corpus that may replace `serving`, with the findings in `info["gate"]`.

        `published` holds recent documents, on which to compare the two models' volumes.
        """
        try:
            model, record = self._build(corpus, serving, progress, published)
        except BaseException:
            self.forget()  # nothing learnt from bad data may reach the next model
            raise
        record = record.model_copy(update={"undated": undated_checksums(corpus.debates)})
        return replace(model, info=model.info | {"gate": record.model_dump(mode="json")})

    def _build(
        self, corpus: Corpus, serving: Model | None, progress: Progress, published: Sequence[Document]
    ) -> tuple[Model, GateRecord]:
        def fit(part: Corpus) -> Model:
            model = self._fitter.fit(part, progress=progress)
            warm_up(model)
            return model

        size, known = len(corpus.debates), serving.info.get("debates", 0) if serving else 0
        if self._strict and known >= MIN_DEBATES and size < known * COLLAPSED:
            raise RefusedError(f"the corpus has {size:,} debates, and the model in service learnt from {known:,}")
        if not self._strict or size < MIN_DEBATES:
            why = f"{size} debates are too few to hold any out" if self._strict else "the gate is off"
            return fit(corpus), GateRecord(reason=f"sanity checks only, as {why}")

        review = Review(corpus, serving, routers := Routers())
        outside = OutsideCheck(review.slice, published, self._beta, routers)
        if not (review.looks_routine() and (record := review.routine(model := fit(corpus)))):
            self.forget()  # a fitter that has met the slice would flatter the trial
            record, model = review.trial(trial := fit(review.earlier)), fit(corpus)
            review.check_volume(model, review.sample.alerts(model))
            if not review.new_parliament:  # newcomers may rightly speak of what nobody cared about
                outside.check(trial)
        outside.check(model, serving)
        return model, record
