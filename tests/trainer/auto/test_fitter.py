import datetime as dt
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.demo import parliament
from streamfilter.errors import TrainingError
from streamfilter.events import Document, Intervention
from streamfilter.routing import Router
from trainer.auto import AutoFitter
from trainer.corpus import Corpus

SPEECHES = parliament.speeches(3200)
DOCUMENTS = parliament.documents(36)


def fit(speeches, **options):
    return AutoFitter(language="en", **options).fit(Corpus.of(speeches))


def notified(model, document):
    return set(Router(model).route([document])[0].notifications)


def f_measure(model, documents=DOCUMENTS):
    pairs = [(notified(model, document), set(parliament.interested(document.id))) for document in documents]
    return (
        2 * sum(len(sent & wanted) for sent, wanted in pairs) / sum(len(sent) + len(wanted) for sent, wanted in pairs)
    )


def changed(records, **fields):
    return [record.model_copy(update=fields) for record in records]


@pytest.fixture(scope="module")
def model():
    return fit(SPEECHES)


@pytest.mark.parametrize("fields", [{}, {"text": None}, {"tags": ()}, {"title": None, "tags": ()}], ids=str)
def test_documents_reach_their_members_whatever_fields_they_have(model, fields):
    assert model.scorer.for_texts.layers
    assert f_measure(model, changed(DOCUMENTS, **fields)) > 0.9


@pytest.mark.parametrize("debates", [30, 60, 240])
def test_a_small_corpus_serves(debates):
    assert f_measure(fit(parliament.speeches(debates))) > 0.9


@pytest.mark.parametrize(
    "fields",
    [
        {"title": None},
        {"date": None},
        {"debate_id": None, "position": None},
        {"title": None, "debate_id": "sitting"},
        {"title": None, "date": None, "debate_id": None, "position": None, "tags": ()},
    ],
    ids=str,
)
def test_a_corpus_serves_whatever_fields_it_lacks(fields):
    assert f_measure(fit(changed(parliament.speeches(400), **fields))) > 0.85


def test_one_bare_speech_each_is_enough():
    texts = {"a": "Fishing quotas and harbours", "b": "School teachers and their pay", "c": "Rail fares"}
    model = fit([Intervention(id=mp_id, mp_id=mp_id, text=text) for mp_id, text in texts.items()])
    assert notified(model, Document(id="x", title="New quotas for the fishing fleet")) == {"a"}
    assert notified(model, Document(id="x", text="Zebra crossings")) == set()


def test_a_newcomer_with_one_speech_gets_their_topic_and_no_other():
    text = "Beekeepers are losing their hives. Pollinators need hedgerows, and honey imports need honest labels."
    model = fit([*SPEECHES, Intervention(id="maiden", mp_id="new", text=text, date=SPEECHES[-1].date)])
    bees = Document(id="x", title="Pollinators and beekeepers", text="A plan for hives, honey labels and hedgerows.")
    assert notified(model, bees) == {"new"}
    assert not any("new" in notified(model, document) for document in DOCUMENTS)


def test_recency_follows_a_change_of_portfolio_and_timeless_does_not():
    def exchanged(speech):
        other = {"saltmarsh": "ferry-cross", "ferry-cross": "saltmarsh"}.get(speech.mp_id, speech.mp_id)
        return speech.model_copy(update={"mp_id": other})

    cut = len(SPEECHES) * 4 // 5
    speeches = [*SPEECHES[:cut], *map(exchanged, SPEECHES[cut:])]
    fishing = next(one for one in DOCUMENTS if one.id.startswith("fisheries"))
    for recency, leader in (True, "ferry-cross"), (False, "saltmarsh"):
        model = fit(speeches, recency=recency)
        scores = model.score([fishing]).scores[0]
        assert max(["saltmarsh", "ferry-cross"], key=lambda mp_id: scores[model.columns[mp_id]]) == leader


def test_neither_the_order_of_the_records_nor_the_era_matters():
    speeches = parliament.speeches(120)
    shifted = [speech.model_copy(update={"date": speech.date - dt.timedelta(20_000)}) for speech in speeches]
    random.Random(0).shuffle(shifted)
    assert np.array_equal(
        fit(speeches).score(DOCUMENTS).scores, fit(shifted).score(changed(DOCUMENTS, date=None)).scores
    )


def test_a_chapter_in_a_long_bill_reaches_its_members_and_is_quoted(model):
    clause = "Subsection {} applies to a relevant instrument made under the preceding paragraph, as amended.\n"
    before, after = ("".join(map(clause.format, range(size))) for size in (1000, 2000))
    chapter = DOCUMENTS[0].text
    sent = Router(model).score(
        [Document(id="bill", title="Miscellaneous Provisions", text=f"{before}{chapter}\n{after}")]
    )
    assert {one.subject for one in sent} == set(parliament.interested(DOCUMENTS[0].id))
    assert all(one.data.passage[:60] in chapter for one in sent)


def test_the_reasons_are_the_documents_own_words(model):
    for one in Router(model).score(documents := changed(DOCUMENTS, tags=())):
        document = next(document for document in documents if document.id == one.data.document_id)
        assert one.data.terms
        assert all(term in f"{document.title} {document.text}" for term in one.data.terms)


@settings(max_examples=20)
@given(st.lists(st.sampled_from([*DOCUMENTS, *changed(DOCUMENTS, text=None), Document(id="x", text="?")]), max_size=9))
def test_a_score_does_not_depend_on_its_batch(model, documents):
    together = model.score(documents).scores
    assert [model.score([document]).scores[0].tolist() for document in documents] == together.tolist()


def test_beta_trades_precision_for_recall():
    speeches = parliament.speeches(240)
    cautious, eager = (fit(speeches, beta=beta).score(DOCUMENTS).thresholds for beta in (0.5, 2))
    assert (eager < cautious).all()


def test_a_small_change_reuses_the_combiner_and_a_large_one_does_not():
    speeches, fitter = parliament.speeches(240), AutoFitter(language="en")
    first, second, third = (fitter.fit(Corpus.of(speeches[:end])) for end in (-4, None, 500))
    assert second.scorer.for_texts is first.scorer.for_texts
    assert not np.array_equal(second.score(DOCUMENTS).scores, first.score(DOCUMENTS).scores)
    assert np.array_equal(third.score(DOCUMENTS).scores, fit(speeches[:500]).score(DOCUMENTS).scores)


@settings(max_examples=40)
@given(
    st.lists(
        st.fixed_dictionaries(
            {"mp_id": st.sampled_from("abc"), "text": st.sampled_from(["", "the", "fish", "fish and rail", "?"])},
            optional={
                "debate_id": st.sampled_from("xy"),
                "title": st.sampled_from(["", "Fish"]),
                "tags": st.lists(st.sampled_from("tu")),
                "date": st.dates(),
            },
        ),
        max_size=12,
    )
)
def test_any_odd_corpus_gives_a_sound_model(records):
    speeches = [
        Intervention(id=str(i), **record) for i, record in enumerate([*records, {"mp_id": "a", "text": "fish"}])
    ]
    scores = fit(speeches).score([Document(id="x", title="fish", tags=["t"]), DOCUMENTS[0]]).scores
    assert ((scores >= 0) & (scores <= 1)).all()


def test_speeches_without_words_are_refused():
    with pytest.raises(TrainingError, match="no word"):
        fit([Intervention(id="1", mp_id="a", text="... the")])
