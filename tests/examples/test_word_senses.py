from examples import word_senses
from streamfilter.demo import parliament


def test_a_context_hides_both_words():
    ((first, second),) = word_senses.contexts(["The bank, other banks and a river.", "Nothing."], ["bank", "river"])
    assert (first[1], second[1]) == ("bank", "river")
    assert first[0].text == "the pseudoword other pseudoword and a pseudoword"


def test_both_learners_beat_the_commoner_sense():
    texts = [speech.text for speech in parliament.speeches(600)]
    baseline, *learnt = word_senses.accuracies(texts, ["school", "hospital"]).values()
    assert min(learnt) > baseline + 0.1
