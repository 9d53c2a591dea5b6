from dataclasses import replace

import numpy as np
import pytest

from streamfilter.demo import parliament
from streamfilter.errors import TrainingError
from streamfilter.events import Document
from streamfilter.model.store.packing import Packed
from trainer.corpus import Corpus
from trainer.evaluation import paper, trials
from trainer.evaluation.protocols import document, make_plan
from trainer.methods import METHODS


def changed(corpus, **changes):
    return Corpus.of(speech.model_copy(update=changes) for debate in corpus.debates for speech in debate.speeches)


def test_live_blocks_learn_only_from_earlier_days(invented_corpus):
    plan = make_plan(invented_corpus, "live")
    (splits,) = plan.runs
    assert [index for split in splits for index in split.test] == list(range(96, 120))
    for split in splits:
        assert list(split.train) == list(range(split.test[0]))
        assert plan.debates[split.train[-1]].date < plan.debates[split.test[0]].date


@pytest.mark.parametrize(("protocol", "shape"), [("paper", [1] * 5), ("holdout", [1]), ("kfold", [5])])
def test_random_splits_part_the_debates(invented_corpus, protocol, shape):
    plan = make_plan(invented_corpus, protocol)
    splits = [split for run in plan.runs for split in run]
    assert list(map(len, plan.runs)) == shape
    assert all(len(split.test) == 24 and sorted([*split.train, *split.test]) == list(range(120)) for split in splits)
    assert len({tuple(split.test) for split in splits}) == len(splits)
    assert (len({index for split in splits for index in split.test}) == 120) == (protocol == "kfold")


def test_dev_never_reaches_the_last_fifth(invented_corpus):
    assert make_plan(invented_corpus, "live", dev=True).debates == invented_corpus.debates[:96]


def test_views_show_only_what_would_be_known(invented_corpus):
    debate = next(debate for debate in invented_corpus.debates if len(debate.speakers) > 1)
    title, opening, transcript = (document(debate, view) for view in ("title", "opening", "transcript"))
    assert (title.title, title.tags, title.text, title.authors) == (debate.title, debate.tags, None, ())
    assert (opening.text, opening.authors) == (debate.speeches[0].text, (debate.speeches[0].mp_id,))
    assert (transcript.title, transcript.tags, transcript.date) == (None, (), None)


def test_bare_records_are_judged_on_their_text_and_cannot_be_replayed(invented_corpus):
    bare = changed(invented_corpus, date=None, title=None, debate_id=None)
    plan = make_plan(bare, "holdout")
    assert plan.views == ("transcript",)
    assert plan.weeks([1, 2]) is None
    with pytest.raises(TrainingError, match="use --protocol holdout or kfold"):
        make_plan(bare, "live")


def test_a_sample_of_debates_stands_for_its_share_of_the_weeks(invented_corpus):
    plan = make_plan(invented_corpus, "holdout")
    assert plan.weeks(range(120)) == pytest.approx(88 / 7)
    assert plan.weeks(range(0, 120, 4)) == pytest.approx(88 / 7 / 4)


def fitted_arrays(monkeypatch, module, evaluate, plan):
    """A digest of each model that is tried: of its vocabulary, arrays and thresholds."""
    digests, observe = [], trials.observe

    def spy(model, *arguments):
        digests.append(Packed(model).digest)
        return observe(model, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(module, "observe", spy)
        evaluate(plan)
    return np.array(digests)


def tampered(plan, indices):
    """The plan with other texts, titles, tags and speakers in these debates."""
    debates, others = list(plan.debates), Corpus.of(parliament.new_speeches(len(indices))).debates
    for index, other in zip(indices, others, strict=True):
        debates[index] = replace(other, id=debates[index].id, date=debates[index].date)
    return replace(plan, whole=Corpus(debates))


@pytest.mark.parametrize("method", [*METHODS, "svm,terms=phrases,selection=chi-square,projection=svd,validation=kfold"])
def test_changing_test_texts_and_labels_changes_nothing_fitted(invented_corpus, monkeypatch, method):
    plan = make_plan(Corpus(invented_corpus.debates[:40]), "paper", repeats=1, min_debates=2)
    ((split,),) = plan.runs

    def fitted(plan):
        return set(fitted_arrays(monkeypatch, trials, lambda p: trials.try_method(method, p, language="en"), plan))

    original = fitted(plan)
    assert fitted(tampered(plan, split.test)) == original
    assert fitted(tampered(plan, split.train[:1])) != original


def test_of_the_papers_thresholds_only_the_ideal_ones_see_the_test_set(invented_corpus, monkeypatch):
    plan = make_plan(invented_corpus, "paper", repeats=1)
    before, after = (
        fitted_arrays(monkeypatch, paper, paper.rebuild, one) for one in (plan, tampered(plan, plan.runs[0][0].test))
    )
    assert (before == after).tolist() == [True] * 8 + [False] * 3


@pytest.mark.parametrize("protocol", ["live", "holdout"])
def test_no_authored_document_gives_a_test_debate_away(invented_corpus, protocol):
    authored = [
        Document(id=d.id, text="A bill", date=d.date, authors=list(d.speakers)) for d in invented_corpus.debates
    ]
    plan = make_plan(replace(invented_corpus, authored=authored), protocol)
    for split in plan.runs[0]:
        assert [each.id for each in plan.corpus(split).authored] == [plan.debates[i].id for i in split.train]
