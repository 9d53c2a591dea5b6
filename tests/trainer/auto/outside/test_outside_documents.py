import datetime as dt
from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.demo import parliament
from streamfilter.events import Document, Feedback, Preferences, Routing
from streamfilter.model.auto.spans import DocumentSpans
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.trainer.auto.outside.house import (
    COMMON,
    HABIT,
    HOUSE,
    SEATS,
    SUBJECTS,
    SURNAMES,
    UNDEBATED,
    UNKNOWN,
    fit,
    keen,
    paper,
    prose,
    reached,
)
from trainer.service.feedback import adjust


def junk(size, seed=0):
    return prose([], size, Random(seed))


@pytest.mark.parametrize("size", [12, 100, 3000, 30_000])
def test_a_paper_reaches_two_percent_of_the_house_whatever_its_length(model, size):
    for subject in 0, 11, 25:
        sent = reached(model, paper(subject, size))
        assert len(sent) == 8
        assert sent <= keen(subject)


def test_papers_are_spread_over_the_house(model):
    papers = [paper(subject, seed=seed) for subject in range(40) for seed in range(5)]
    alerts = Counter(mp_id for routed in Router(model).route(papers) for mp_id in routed.notifications)
    assert max(alerts.values()) <= 0.05 * len(papers)
    assert len(alerts) > 0.8 * len(model.members)


def test_the_fields_that_a_paper_has_do_not_change_its_audience(model):
    text = paper(5, 12).text
    expected = reached(model, Document(id="x", text=text))
    assert reached(model, Document(id="x", title=text)) == expected
    assert reached(model, Document(id="x", text=text, tags=["news"], date="2025-01-01", authors=["agency"])) == expected


def test_chamber_business_is_known_by_its_set_phrases(model):
    text = paper(5).text
    documents = [
        Document(id="title", title=f"Oral question on {text[:40]}"),
        Document(id="speech", text=f"Madam Speaker, {text}"),
        Document(id="paper", title=text[:40], text=text),
    ]
    kinds = model.outside.formulas.kinds(DocumentSpans.of(model.vocabulary.read(documents), {}))
    assert (kinds.chamber.tolist(), kinds.outside.tolist()) == ([True, True, False], [False, False, True])


def test_the_dial_widens_and_narrows_one_offices_share_and_nobody_elses(model):
    papers = [paper(5, seed=seed) for seed in range(30)]
    counts = [Counter(mp for one in papers for mp in reached(model, one, *chosen)) for chosen in [()]]
    mp_id = min(keen(5), key=lambda mp_id: abs(counts[0][mp_id] - 15))
    for volume in -3, 3:
        counts.append(
            Counter(mp for one in papers for mp in reached(model, one, Preferences(mp_id=mp_id, volume=volume)))
        )
    assert counts[1].pop(mp_id, 0) < counts[0].pop(mp_id) < counts[2].pop(mp_id)
    assert counts[0] == counts[1] == counts[2]


def test_one_offices_marks_move_nobody_elses_alerts(model):
    document = paper(5)
    before = reached(model, document)
    mp_id = min(before)
    marked = adjust(model, [Feedback(mp_id=mp_id, document_id="old", relevant=False, text=document.text)])
    assert reached(marked, document) == before - {mp_id}


@pytest.mark.parametrize("size", [15, 200, 20_000])
def test_a_text_about_nothing_reaches_nobody_and_says_so(model, size):
    (routed,) = Router(model).route([Document(id="x", text=junk(size))])
    assert not routed.notifications
    assert Routing.parse(routed.routing).reason == "not-policy"


@pytest.mark.parametrize("filler", [junk(60), " ".join(UNKNOWN[:30])], ids=["known words", "unknown words"])
def test_one_word_is_never_enough_for_a_long_text(model, filler):
    assert not reached(model, Document(id="x", title=SUBJECTS[3][0], text=f"{SUBJECTS[3][0]} {filler} " * 5))


def test_an_offices_own_rule_still_sends_junk(model):
    rule = Preferences(mp_id="m1", always_words=[COMMON[0]])
    assert reached(model, Document(id="x", text=f"{COMMON[0]} {junk(50)}"), rule) == {"m1"}


def test_one_chapter_amid_a_long_text_about_nothing_reaches_its_members(model):
    sent = reached(model, Document(id="x", text=f"{junk(9000)} {paper(9, 400).text} {junk(9000, 1)}"))
    assert len(sent & keen(9)) >= 6


def test_a_titles_members_stay_when_its_text_is_added(model):
    title = f"{SEATS[45]} {' '.join(SUBJECTS[5][:4])}"
    best = {one.subject for one in Router(model).score([Document(id="x", title=title)])[:2]}
    assert "m45" in best
    sent = reached(model, paper(5, 2000, title=title))
    assert best <= sent
    assert len(sent) >= len(reached(model, Document(id="x", title=title)))


def test_a_new_member_is_served_by_their_committee_and_constituency_alone(model):
    assert not model.members[model.columns["new"]].debates
    local = f"{SEATS[400]} {paper(3).text} {SEATS[400]}"
    (notification,) = [one for one in Router(model).score([Document(id="x", text=local)]) if one.subject == "new"]
    assert SEATS[400] in notification.data.terms
    on_committee, other = model.score([paper(3), paper(4)]).scores[:, model.columns["new"]]
    assert on_committee > 3 * other


def test_members_who_left_at_an_election_give_up_their_seats_before_the_new_house_sits():
    gone = sorted(keen(5))[:2]
    roster = [
        entry.model_copy(update={"end": dt.date(2025, 8, 1)}) if entry.id in gone else entry for entry in HOUSE.roster
    ]
    roster[-1] = roster[-1].model_copy(update={"start": dt.date(2025, 9, 1)})
    assert reached(fit(HOUSE.speeches, roster), paper(5), *roster) == keen(5) - set(gone)


def test_a_debates_tag_does_not_carry_junk_past_the_guard(small_model):
    recipe = "Cream the butter and sugar, beat in three eggs, fold in the flour and bake for forty minutes."
    tags = parliament.documents(1)[0].tags
    documents = [Document(id="x", text=recipe, tags=tags), Document(id="y", title="Item four", tags=tags)]
    assert small_model.score(documents).policy.tolist() == [False, True]


def test_authored_documents_teach_a_subject_that_nobody_has_debated(model):
    assert "m7" in reached(model, Document(id="x", text=prose(UNDEBATED, 60, Random(5))))


def test_authors_and_named_members_do_not_swell_or_shrink_the_audience(model):
    plain = reached(model, paper(5))
    author = min(plain)
    signed = reached(model, paper(5, authors=[author]))
    assert author not in signed
    assert len(signed) == len(plain)
    naming = reached(model, paper(5, title=f"Delegate {SURNAMES[6]} and Delegate {SURNAMES[7]} report"))
    assert {"m6", "m7"} <= naming
    assert len(naming) == 10


def test_names_habits_and_scraps_stay_out_of_profiles_and_reasons(model):
    barred = {HABIT, "madam", "speaker", "9", "c", "says", *map(str.lower, SURNAMES)}
    speech = next(one for one in HOUSE.speeches if one.mp_id == "m0")
    sent = Router(model).score([Document(id="a", text=speech.text), Document(id="b", text=speech.text[15:])])
    shown = [term for one in sent if one.data.cause == "model" for term in one.data.terms]
    shown += [word for number in range(10) for word, _ in model.profile(f"m{number}")]
    assert len(shown) > 200
    assert not barred & {word.lower() for phrase in shown for word in phrase.split()}


def test_words_that_belong_together_are_shown_together(model):
    pairs = {" ".join(SUBJECTS[5][at : at + 2]) for at in range(0, 30, 2)}
    assert set(Router(model).score([paper(5)])[0].data.terms) <= pairs
    assert len({word for word, _ in model.profile("m5", 10)} & pairs) >= 7


def test_the_model_scores_alike_once_stored_and_keeps_nothing_of_an_erased_member(model, tmp_path):
    store, documents = ModelStore(tmp_path), [paper(7), Document(id="x", text=prose(UNDEBATED, 60, Random(5)))]
    store.publish(model)
    assert np.array_equal(store.load().score(documents).scores, model.score(documents).scores)
    rest = model.without({"m7"})
    assert len(reached(rest, documents[0])) >= 7
    theirs = [stem for stem, word in enumerate(rest.vocabulary.stems) if word in UNDEBATED]
    (nearest,) = (signal for signal in rest.outside.interests.signals if signal.names == ("nearest authored",))
    assert len(theirs) > 10
    assert not nearest.profiles[theirs].nnz


_MIXED = [paper(1), paper(2, 10), paper(3, 2500), Document(id="j", text=junk(40)), Document(id="e", text="?")]
_MIXED += [Document(id="t", title=f"Oral question on {SUBJECTS[4][0]}"), paper(6, title=SUBJECTS[6][0], authors=["m6"])]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(_MIXED), min_size=1, max_size=7))
def test_a_documents_alerts_do_not_depend_on_its_batch(model, documents):
    router = Router(model)
    assert [one.notifications for one in router.route(documents)] == [
        router.route([d])[0].notifications for d in documents
    ]
