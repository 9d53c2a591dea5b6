from dataclasses import replace

import numpy as np
import pytest

from streamfilter.demo import parliament
from streamfilter.events import Document, Feedback, RosterEntry
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.routing.keywords import Keywords, keyword_model
from trainer.service.feedback import MAX_MARKS, adjust

MEMBER = "saltmarsh"
DISLIKED, OTHER = parliament.INTERESTS[MEMBER]
LATER = parliament.documents(120, seed=1)


def mark(document, mp_id=MEMBER, relevant=False):
    fields = document.model_dump(include={"title", "text", "tags"})
    return Feedback(mp_id=mp_id, document_id=document.id, relevant=relevant, **fields)


MARKS = [mark(document) for document in parliament.documents(120) if document.id.startswith(DISLIKED)][:5]


def received(model, topic):
    return sum(MEMBER in r.notifications for r in Router(model).route([d for d in LATER if d.id.startswith(topic)]))


def test_five_marks_cut_one_topic_for_one_member(parliament_model):
    adjusted = adjust(parliament_model, MARKS)
    assert received(adjusted, DISLIKED) < received(parliament_model, DISLIKED) / 3
    assert received(adjusted, OTHER) == received(parliament_model, OTHER) > 0
    changed = (adjusted.score(LATER).scores != parliament_model.score(LATER).scores).any(axis=0)
    assert np.flatnonzero(changed).tolist() == [parliament_model.columns[MEMBER]]


def test_a_relevant_mark_brings_a_near_miss_in():
    model, document = keyword_model(), Document(id="d", title="Ferries")
    liked = adjust(model, [mark(document, "coast", relevant=True)])
    assert [Router(m).why(document, "coast").notified for m in (model, liked)] == [False, True]


def test_where_only_a_mark_speaks_for_a_document_its_words_are_the_reason():
    model, document = keyword_model(), Document(id="d", title="Sheep")
    liked = adjust(model, [mark(document, "coast", relevant=True)])
    assert [Router(m).why(document, "coast").terms for m in (model, liked)] == [(), ("Sheep",)]


def test_marks_replace_earlier_ones_and_none_gives_the_plain_model(parliament_model):
    adjusted = adjust(parliament_model, MARKS)
    assert adjust(adjusted, MARKS[:1]).scorer is parliament_model.scorer
    assert adjust(adjusted, []).adjustment is None
    assert adjust(parliament_model, [mark(LATER[0], "stranger")]) is parliament_model


def test_only_the_latest_verdicts_count(parliament_model):
    many = [MARKS[0].model_copy(update={"document_id": str(number)}) for number in range(MAX_MARKS + 5)]
    weights = adjust(parliament_model, [*many, many[-2].model_copy(update={"relevant": True})]).adjustment.weights
    assert (len(weights), (weights > 0).sum()) == (MAX_MARKS, 1)


def test_marks_made_under_an_alias_count(parliament_model):
    marks = [one.model_copy(update={"mp_id": "old"}) for one in MARKS]
    adjusted = adjust(parliament_model, marks, Directory([RosterEntry(id=MEMBER, aliases=["old"])]))
    assert received(adjusted, DISLIKED) == received(adjust(parliament_model, MARKS), DISLIKED)


@pytest.mark.parametrize("erased", [MEMBER, "barley-vale"])
def test_a_stored_adjustment_survives_others_erasure_and_not_its_own(parliament_model, tmp_path, erased):
    store, adjusted = ModelStore(tmp_path), adjust(parliament_model, MARKS)
    store.publish(adjusted)
    store.erase(erased)
    loaded = store.load()
    assert loaded.adjustment.marks.shape[0] == (0 if erased == MEMBER else 5)
    expected = adjust(replace(loaded, adjustment=None), MARKS)
    np.testing.assert_array_equal(loaded.score(LATER).scores, expected.score(LATER).scores)


def test_one_offices_praise_does_not_break_anothers_notification_that_has_no_words_to_show():
    model, document = keyword_model(), Document(id="d", title="Harbours")

    class Generous(Keywords):
        def score(self, batch):
            return np.maximum(super().score(batch), 0.3)

    model = replace(model, scorer=Generous(model.scorer.weights))
    (routed,) = Router(adjust(model, [mark(document, "coast", relevant=True)])).route([document])
    assert {one.subject: one.data.terms for one in routed.records()} == {
        "coast": ("Harbours",),
        "town": (),
        "town-old": (),
    }
