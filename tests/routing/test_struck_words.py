import pytest

from streamfilter.demo import parliament
from streamfilter.events import Feedback, Preferences
from streamfilter.members import Directory
from streamfilter.routing import Router, struck_words
from trainer.corpus import Corpus
from trainer.methods import make_fitter
from trainer.service.feedback import adjust

MEMBER = "saltmarsh"
WRONG, OTHER = parliament.INTERESTS[MEMBER]
DOCUMENTS = parliament.documents(120, seed=1)


def striking(model, words):
    return Router(model, Directory([Preferences(mp_id=MEMBER, struck_words=words)]))


def events(router):
    return {(n.subject, n.data.document_id): n.data for n in router.score(DOCUMENTS)}


def own(found, topic=""):
    return {document for mp_id, document in found if mp_id == MEMBER and document.startswith(topic)}


def words_of_the_wrong_topic(model):
    wrong, other = (" ".join(f"{d.title} {d.text}" for d in DOCUMENTS if d.id.startswith(t)) for t in (WRONG, OTHER))
    return [word for word, _ in model.profile(MEMBER, 200) if word in wrong and word not in other]


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_striking_a_subjects_words_cuts_it_for_that_office_alone(parliament_model, method):
    model = parliament_model if method == "auto" else make_fitter(method, "en").fit(Corpus.of(parliament.speeches(60)))
    words = words_of_the_wrong_topic(model)
    before, after = events(Router(model)), events(striking(model, words))
    assert len(own(after, WRONG)) < len(own(before, WRONG)) / 2
    assert own(before, OTHER) == own(after, OTHER) != set()
    assert own(after) <= own(before)
    assert {k: v for k, v in after.items() if k[0] != MEMBER} == {k: v for k, v in before.items() if k[0] != MEMBER}


def test_a_struck_word_is_no_longer_a_reason_however_the_batch_is_cut(parliament_model, monkeypatch):
    before = events(Router(parliament_model))
    word = before[MEMBER, min(own(before))].terms[0]
    after = events(router := striking(parliament_model, [word.upper()]))
    assert own(after)
    assert not any(word in after[MEMBER, document].terms for document in own(after))
    monkeypatch.setattr(struck_words, "_TOKENS_AT_ONCE", 1)
    assert events(router) == after


def test_why_says_when_the_offices_own_words_or_marks_are_the_cause(parliament_model):
    before, wrong = events(Router(parliament_model)), [d for d in DOCUMENTS if d.id.startswith(WRONG)]
    marks = [Feedback(mp_id=MEMBER, document_id=d.id, relevant=False, title=d.title, text=d.text) for d in wrong[:5]]
    for router, cause in [
        (striking(parliament_model, words_of_the_wrong_topic(parliament_model)), "struck out"),
        (Router(adjust(parliament_model, marks)), "marked as not relevant"),
    ]:
        lost = own(before) - own(events(router))
        assert (
            {d.id for d in DOCUMENTS[:40] if cause in router.why(d, MEMBER).message}
            == (lost & {d.id for d in DOCUMENTS[:40]})
            != set()
        )
