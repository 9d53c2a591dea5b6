import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from streamfilter.normalisation import MAX_MARKS, normalise

FORMS = st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"])
WORDS = st.sampled_from(
    ["école", "e\u0301\u0316", "한국어", "Việt", "ᾆ", "ﬁsh", "ｶﾞ", "النبي \ufdfa قال", "政府", "शिक्षा", " "]
)


@given(FORMS, st.lists(WORDS, max_size=200).map("".join))
def test_ordinary_text_is_normalised_as_the_standard_says(form, text):
    assert normalise(form, text) == unicodedata.normalize(form, text)


def test_only_the_marks_past_the_limit_are_dropped():
    for count in (MAX_MARKS - 1, MAX_MARKS, MAX_MARKS + 1, 5 * MAX_MARKS):
        assert normalise("NFD", "a" + "\u0316" * count + "b") == "a" + "\u0316" * min(count, MAX_MARKS) + "b"


def test_a_run_of_ligatures_is_not_expanded():
    assert normalise("NFKC", "e\u0301" + "\ufdfa" * 50) == "é" + "\ufdfa" * 50


def test_no_mark_escapes_the_quick_search_for_long_runs():
    assert not any(unicodedata.combining(unicodedata.normalize("NFKD", chr(point))[0]) for point in range(0x300))
