import datetime as dt

import pytest

from streamfilter.errors import TrainingError
from streamfilter.events import Intervention
from trainer.corpus import Corpus

START = dt.date(2020, 1, 1)


def speech(number, mp_id="a", day=None, text="words", **fields):
    date = None if day is None else START + dt.timedelta(day)
    return Intervention(id=str(number), mp_id=mp_id, text=text, date=date, **fields)


def grouped(*speeches):
    return sorted([one.id for one in debate.speeches] for debate in Corpus.of(speeches).debates)


def test_chairs_and_guests_teach_nothing_and_a_correction_replaces():
    corpus = Corpus.of([speech(1), speech(2, "b", role="chair"), speech(3, "c", role="guest"), speech(1, "d")])
    assert [member.id for member in corpus.members] == ["d"]


def test_speeches_group_by_id_title_and_day():
    assert grouped(speech(1, debate_id="x", position=2), speech(2, debate_id="x", position=1), speech(3)) == [
        ["2", "1"],
        ["3"],
    ]
    assert grouped(speech(1, debate_id="x", title="A"), speech(2, debate_id="x", title="B")) == [["1"], ["2"]]
    assert grouped(speech(1, day=0, title="A"), speech(2, day=0, title="A"), speech(3, day=1, title="A")) == [
        ["1", "2"],
        ["3"],
    ]


def test_a_title_and_date_on_the_first_speech_alone_cover_the_debate():
    (debate,) = Corpus.of([speech(1, day=0, debate_id="x", title="A"), speech(2, "b", debate_id="x")]).debates
    assert (debate.title, debate.date, debate.speakers) == ("A", START, {"a", "b"})


@pytest.mark.parametrize("stray", [[40_000], [40_000, 50_000], [-30_000]])
def test_stray_dates_hardly_move_the_ages(stray):
    sound = [speech(day, day=day) for day in range(0, 2000, 10)]
    corpus = Corpus.of([*sound, *(speech(f"stray{day}", "b", day) for day in stray)])
    assert corpus.latest_sitting == START + dt.timedelta(1990)
    ages = dict(zip((debate.id for debate in corpus.debates), corpus.ages, strict=True))
    assert [ages[one.id] for one in sound] == pytest.approx(Corpus.of(sound).ages, abs=20)


def test_the_long_silent_are_dormant_but_a_recess_is_no_silence():
    sitting = [speech(day, day=day) for day in range(0, 500, 10)]
    assert Corpus.of([speech("x", "b", 0), *sitting]).members[1].dormant
    assert not Corpus.of([speech("x", "b", 0), speech(1, day=700), speech(2, day=701)]).members[1].dormant


def test_languages_are_named_or_detected():
    spanish = speech(1, text="Las escuelas de nuestros pueblos necesitan más profesores")
    assert Corpus.of([spanish]).languages() == ("es",)
    assert Corpus.of([spanish, speech(2), speech(3, language="cat")]).languages("ES") == ("es", "ca")
    with pytest.raises(TrainingError, match="no speech"):
        Corpus.of([]).languages()
