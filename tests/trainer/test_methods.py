"""Every preset and every choice, held to one contract."""

import json
import subprocess
import sys
from typing import Literal, get_args, get_origin

import numpy as np
import pytest

from streamfilter.bus import Outgoing, open_bus
from streamfilter.demo import parliament
from streamfilter.errors import SettingsError, TrainingError
from streamfilter.events import Document, Intervention
from streamfilter.filter import service as filter_service
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.trainer.service.test_with_filters import running, until
from trainer.classic.choices import Choices, Learner
from trainer.corpus import Corpus
from trainer.methods import METHODS, PRESETS, classic_fitter, make_fitter

DOCUMENTS = parliament.documents(24)
VARIANTS = [
    "svm,examples=transcripts,terms=phrases,min_documents=2",
    "svm,stop_words=no,stemming=no,weighting=counts,validation=kfold,folds=3",
    "svm,weighting=binary,cost=3,validation=holdout,threshold=scut",
    "svm,kernel=rbf,threshold=rcut,top=2",
    "paper-smote,kernel=polynomial",
    "svm,selection=document-frequency,scope=sum,reduction=1.2",
    "svm,selection=chi-square,scope=mean,reduction=2,threshold=proportional",
    "svm,selection=information-gain,scope=member,balancing=smote",
    "knn,selection=chi-square,scope=max,reduction=2,neighbours=5",
    "knn,projection=svd,dimensions=20",
    "tree,projection=svd,selection=none,dimensions=20,pruning=2",
    "svm,learner=gaussian-bayes,projection=svd,dimensions=20",
    "naive-bayes,learner=bernoulli-bayes,weighting=binary",
    "naive-bayes,scope=member,weighting=counts,negatives=reliable,balancing=smote",
    "boosting,rounds=20,balancing=smote,threshold=fixed,cutoff=0.6",
    "committee,vote=majority,voters=svm+rocchio+tree,balancing=combined",
]


def f_measure(model):
    routed = Router(model).route(DOCUMENTS)
    sent = {(one.document.id, mp_id) for one in routed for mp_id in one.notifications}
    wanted = {(document.id, mp_id) for document in DOCUMENTS for mp_id in parliament.interested(document.id)}
    return 2 * len(sent & wanted) / (len(sent) + len(wanted))


@pytest.mark.parametrize("method", METHODS)
def test_a_preset_scores_the_same_when_trained_stored_and_served(method, invented_corpus, embedded_settings):
    model = make_fitter(method, "en").fit(invented_corpus)
    store = ModelStore(embedded_settings.models_location)
    store.publish(model)
    before, after = model.score(DOCUMENTS), store.load().score(DOCUMENTS)
    assert np.array_equal(before.scores, after.scores)
    assert np.array_equal(before.thresholds, after.thresholds)

    def essence(notifications):
        found = (json.loads(notification)["data"] for notification in notifications)
        return sorted((n["document_id"], n["mp_id"], n["score"], n["threshold"], n["terms"]) for n in found)

    expected = [value for routed in Router(model).route(DOCUMENTS) for value in routed.notifications.values()]
    with open_bus(embedded_settings) as bus:
        bus.publish(Outgoing(bus.topics.documents, document.id, document.dump()) for document in DOCUMENTS)
        with running(filter_service.serve, embedded_settings):
            until(lambda: bus.bounds(bus.topics.routings)[0][1] >= len(DOCUMENTS))
        with bus.reader(bus.topics.notifications) as reader:
            assert essence(message.value for message in reader.drain()) == essence(expected)
    assert f_measure(model) > 0.6


@pytest.fixture(scope="module", params=[*PRESETS, *VARIANTS])
def model(request, invented_corpus, tmp_path_factory):
    store = ModelStore(tmp_path_factory.mktemp("models"))
    store.publish(make_fitter(request.param, "en").fit(invented_corpus))
    return store.load()


def test_it_finds_the_interested_members(model):
    assert f_measure(model) > 0.6


def test_scores_run_from_0_to_1_and_never_depend_on_the_batch(model):
    unknown = Document(id="unknown", text="zzyzx")
    together = model.score([*DOCUMENTS, unknown])
    assert ((together.scores >= 0) & (together.scores <= 1)).all()
    assert (together.scores[-1] < together.thresholds[-1]).all()
    for row in (0, 7, 23):
        alone = model.score([DOCUMENTS[row]])
        assert np.array_equal(alone.scores[0], together.scores[row])
        assert np.array_equal(alone.thresholds[0], together.thresholds[row])
    assert model.score([]).scores.shape == (0, len(model.members))


def test_a_notification_is_explained_by_the_documents_own_words(model):
    found = [
        (routed.document, json.loads(value)["data"]["terms"])
        for routed in Router(model).route(DOCUMENTS)
        for value in routed.notifications.values()
    ]
    assert sum(bool(terms) for _, terms in found) > 0.9 * len(found)
    for document, terms in found:
        text = f"{document.title} {document.text} {document.tags}".lower()
        assert all(word[:4] in text for term in terms for word in term.lower().split())
    assert all(model.profile(member.id) for member in model.members)


def test_erasing_a_member_leaves_the_others_as_they_were(model):
    rest = model.without({model.members[3].id})
    assert np.allclose(rest.score(DOCUMENTS).scores, np.delete(model.score(DOCUMENTS).scores, 3, axis=1), atol=1e-6)
    assert Router(model.without(model.columns)).route(DOCUMENTS[:1])[0].notifications == {}


def test_every_value_of_every_choice_is_among_the_methods_tested():
    tested = [classic_fitter(method).choices for method in (*PRESETS, *VARIANTS)]
    for name, field in Choices.model_fields.items():
        values = {getattr(choices, name) for choices in tested}
        if get_origin(field.annotation) is Literal:
            assert values == set(get_args(field.annotation)), name
        assert len(values) > 1 or name == "beta", name
    assert {choices.learner for choices in tested} == {*get_args(Learner), "committee"}


@pytest.mark.parametrize("method", PRESETS)
@pytest.mark.parametrize("members", [1, 3])
def test_bare_records_and_members_with_one_or_two_speeches_are_enough(method, members):
    texts = ["trawlers and herring quotas", "nurses on hospital wards", "teachers in schools", "trawlers land herring"]
    speeches = [Intervention(id=str(n), mp_id=f"m{n % 3}", text=text) for n, text in enumerate(texts)]
    model = make_fitter(method, "en").fit(Corpus.of(speech for speech in speeches if int(speech.mp_id[1]) < members))
    routed = Router(model).route([Document(id="d", text="trawlers land herring"), Document(id="e", text="zzyzx")])
    assert [set(one.notifications) for one in routed] == [{"m0"}, set()]


def test_a_corpus_with_no_usable_term_is_refused(invented_corpus):
    with pytest.raises(TrainingError, match=r"no term is left.*min_documents=9999"):
        make_fitter("svm,min_documents=9999", "en").fit(invented_corpus)


def test_labels_must_be_collections():
    with pytest.raises(TrainingError, match="one collection of labels for each document"):
        classic_fitter("svm", "en").fit_labelled(DOCUMENTS[:2], ["fish", "farms"])


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        ("smv", "no method 'smv'.*svm"),
        ("svm,wieghting=binary", "no choice 'wieghting': use weighting$"),
        ("svm,binary", "CHOICE=VALUE"),
        ("svm,weighting=bm25", "weighting: .*'binary', 'counts' or 'tfidf'"),
        ("svm,beta=nan", "beta"),
        ("auto,beta=0", "beta"),
        ("auto,learner=tree", "takes only beta"),
        ("naive-bayes,selection=none,projection=svd", "counts each term"),
        ("knn,selection=chi-square,scope=member", "shared by all members"),
        ("knn,balancing=smote", "same neighbours"),
        ("knn,tuning=training", "its own nearest neighbour"),
        ("paper-combined,threshold=rcut", "two scales"),
        ("committee,vote=majority,threshold=rcut", "tied"),
        ("rocchio,calibration=none", "similarities"),
        ("tree,kernel=rbf", "kernel has no effect without learner=svm"),
        ("boosting,weighting=tfidf", "sees more than presence"),
        ("svm,top=5", "top has no effect without threshold=rcut"),
    ],
)
def test_nonsense_is_refused_with_the_reason(method, reason):
    with pytest.raises(SettingsError, match=reason):
        make_fitter(method)


def test_overrides_may_be_keywords_or_written_loosely():
    written = classic_fitter("SVM, Stop-Words = no ,", beta=2, cost=None).choices
    assert written == Choices(stop_words=False, beta=2)


def test_serving_a_classic_model_imports_no_learning_library(invented_corpus, tmp_path):
    ModelStore(tmp_path).publish(make_fitter("committee,voters=svm+knn+tree", "en").fit(invented_corpus))
    script = f"""if True:
        import sys, streamfilter
        routed = streamfilter.load({str(tmp_path)!r}).route([streamfilter.Document.parse({DOCUMENTS[0].dump()!r})])
        assert routed[0].notifications and not {{"sklearn", "imblearn", "trainer"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
