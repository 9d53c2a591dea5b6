"""Fits a classic method: vectorise once, validate, refit on everything, calibrate, decide."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np

from streamfilter.arrays import Bools, Floats, Ints, Sparse
from streamfilter.errors import TrainingError
from streamfilter.events import Document
from streamfilter.model.classic.classifiers import Classifier, Sigmoid
from streamfilter.model.classic.features import Features
from streamfilter.model.model import Model
from streamfilter.text import Analysis, Vocabulary, detect_language, language_code
from trainer.classic.calibration import calibrate
from trainer.classic.choices import Choices
from trainer.classic.decision import FittedClassifiers, TuningScores, balancings
from trainer.classic.examples import MIN_GROUPS, Examples
from trainer.classic.learners import LEARNERS, Problem
from trainer.classic.sampling import reliable_negatives, smote
from trainer.classic.selection import fit_features
from trainer.corpus import Corpus

Progress = Callable[[float, float], None]


class _Round(NamedTuple):
    """Classifiers fitted on some of the examples."""

    features: Features
    classifiers: dict[str, list[Classifier]]
    signs: Ints
    """Those examples' `Problem.signs`."""


class ClassicFitter:
    """Trains one set of choices."""

    def __init__(self, name: str, choices: Choices, language: str | None = None) -> None:
        self.name, self.choices, self.language = name, choices, language

    def fit(self, corpus: Corpus, progress: Progress = lambda done, total: None) -> Model:
        """Train on the corpus."""
        return self.fit_classifiers(corpus, progress).model(self.choices, self._info() | corpus.summary())

    def fit_labelled(self, documents: Sequence[Document], labels: Sequence[Collection[str]]) -> Model:
        """Train on any texts, each with any number of labels. The labels become the model's members."""
        examples = Examples.labelled(documents, labels)
        sample = (document.text or document.title or "" for document in documents[:: len(documents) // 50 + 1])
        language = language_code(self.language) if self.language else detect_language(sample)
        return self._fit(examples, (language,), lambda done, total: None).model(self.choices, self._info())

    def fit_classifiers(self, corpus: Corpus, progress: Progress = lambda done, total: None) -> FittedClassifiers:
        """Fit everything but the thresholds."""
        languages = corpus.languages(self.language)
        return self._fit(Examples.of(corpus, self.choices.examples), languages, progress)

    def _info(self) -> dict[str, Any]:
        return {"method": self.name, "choices": self.choices.model_dump(mode="json", exclude_defaults=True)}

    def _fit(self, examples: Examples, languages: tuple[str, ...], progress: Progress) -> FittedClassifiers:
        choices, held_out = self.choices, examples.held_out(self.choices)
        steps, total = count(1), 1 + (len(held_out) + 1) * len(balancings(choices)) * len(choices.learners)
        vocabulary = self._vocabulary(list(compress(examples.documents, examples.for_fitting)), languages)
        counts = vocabulary.read(examples.documents).counts
        progress(next(steps), total)

        def fit_round(rows: Bools) -> _Round:
            return self._round(counts[rows], examples.relevant[rows], vocabulary, lambda: progress(next(steps), total))

        final = fit_round(examples.for_fitting)
        rounds = ((fit_round(examples.for_fitting & ~held), held) for held in held_out)
        rows, learnt, outputs = _outputs(rounds if held_out else [(final, examples.for_fitting)], counts)
        relevant = examples.relevant[rows]
        for_fitting, for_tuning = examples.for_fitting[rows], examples.for_tuning[rows]
        # An unreliable negative is no evidence for the probabilities either.
        counted = learnt[for_fitting] & (final.signs[(np.cumsum(examples.for_fitting) - 1)[rows[for_fitting]]] != 0)
        classifiers: dict[str, list[Classifier]] = {}
        scores: dict[str, list[Floats]] = {}
        for balancing, own in final.classifiers.items():
            weights = _calibration_weights(relevant[for_fitting], counted, balanced=balancing == "smote")
            for classifier, output in zip(own, outputs[balancing], strict=True):
                used = weights if choices.calibration == "sigmoid" else 0 * weights
                calibrated = Sigmoid(classifier, *calibrate(output[for_fitting], relevant[for_fitting], used))
                classifiers.setdefault(balancing, []).append(calibrated)
                scores.setdefault(balancing, []).append(calibrated.probabilities(output[for_tuning]))
        validation = TuningScores(scores, relevant[for_tuning]) if held_out else None
        training = counts[examples.for_tuning], examples.relevant[examples.for_tuning]
        return FittedClassifiers(examples.members, vocabulary, final.features, classifiers, validation, training)

    def _vocabulary(self, documents: Sequence[Document], languages: tuple[str, ...]) -> Vocabulary:
        choices = self.choices
        vocabulary = Vocabulary.fit(
            documents,
            Analysis(languages, choices.stemming, choices.stop_words),
            phrases=choices.terms == "phrases",
            min_documents=choices.min_documents,
            # Among a handful of speeches, a term is frequent because it is their topic.
            max_share=choices.max_share if len(documents) >= MIN_GROUPS else 1.0,
        )
        if not len(vocabulary):
            raise TrainingError(
                f"no term is left to learn from in {len(documents):,} examples, "
                f"with min_documents={choices.min_documents} and max_share={choices.max_share}"
            )
        return vocabulary

    def _round(self, counts: Sparse, relevant: Bools, vocabulary: Vocabulary, advance: Callable[[], None]) -> _Round:
        choices = self.choices
        features, terms = fit_features(counts, relevant, vocabulary.idf, choices)
        rows = features.rows(counts)
        negative = reliable_negatives(rows, relevant) if choices.negatives == "reliable" else ~relevant
        plain = Problem.of(rows, relevant, negative, terms)
        classifiers: dict[str, list[Classifier]] = {}
        for balancing in balancings(choices):
            problem = smote(plain) if balancing == "smote" else plain
            for learner in choices.learners:
                classifiers.setdefault(balancing, []).append(LEARNERS[learner](problem, choices))
                advance()
        return _Round(features, classifiers, plain.signs)


def _outputs(rounds: Iterable[tuple[_Round, Bools]], counts: Sparse) -> tuple[Ints, Bools, dict[str, list[Floats]]]:
    """The held-out rows, the members who had a positive in each row's round, and every classifier's outputs."""
    rows, learnt, outputs = [], [], []
    for fitted, held in rounds:
        features = fitted.features.rows(counts[held])
        rows.append(np.flatnonzero(held))
        learnt.append(np.tile((fitted.signs > 0).any(axis=0), (len(rows[-1]), 1)))
        outputs.append({name: [one.output(features) for one in own] for name, own in fitted.classifiers.items()})
    joined = {name: list(np.concatenate([part[name] for part in outputs], axis=1)) for name in outputs[0]}
    return np.concatenate(rows), np.concatenate(learnt), joined


def _calibration_weights(relevant: Bools, counted: Bools, *, balanced: bool) -> Floats:
    """Each pair's weight in calibration. Balanced probabilities assume that half of all documents are relevant."""
    if not balanced:
        return counted.astype(float)
    # The negatives shrink to the positives' weight, so a few positives do not pass for a mass of evidence.
    positives, negatives = (counted & relevant).sum(axis=0), (counted & ~relevant).sum(axis=0)
    return np.asarray(counted * np.where(relevant, 1.0, np.minimum(positives / np.maximum(negatives, 1), 1)))
