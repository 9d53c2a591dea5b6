import unicodedata
from collections import Counter
from unittest import mock

import numpy as np
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.text import Analysis, Lexicon, analysis, fold, language_code
from streamfilter.text import lexicon as lexicon_module
from streamfilter.text.analysis import MAX_WORD
from streamfilter.text.counting import count
from streamfilter.text.hash_table import HashTable
from streamfilter.text.stop_words import STOP_WORDS

PIECES = [
    *[
        "the",
        "EU",
        "de",
        "Educación",
        "EDUCACION",
        "schools",
        "ﬁsh",
        "l’état",
        "Straße",
        "5G",
        "½",
        "政府",
        "école",
        "x",
    ],
    *" \n.,—¿-'\u00a0",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=12) | st.text("abé", min_size=15, max_size=70)).map("".join)


def terms(text, *languages, **options):
    lexicon = Lexicon(Analysis(languages, **options))
    tokens = lexicon.read([text.encode()], [0])
    return [list(lexicon.ids)[term] for term in tokens.terms]


def reference(text, language):
    """One character at a time over the whole text, with no chunks, hashes or memory."""
    found, word = [], ""
    visible = "".join(character for character in text if character not in "\u00ad\u200c\u200d\u2060\ufeff")
    for character in unicodedata.normalize("NFKC", visible) + " ":
        in_word = unicodedata.category(character)[0] in "LMN"
        alone = "\u3040" <= character <= "\u30ff" or "\u3400" <= character <= "\u9fff"
        if in_word and not alone:
            word += character
        else:
            found += [word, character if in_word else ""]
            word = ""
    folded = [fold(word) for word in found if len(word) <= MAX_WORD and any(map(str.isalnum, word))]
    stop = fold(STOP_WORDS[language]).split()
    return [Stemmer.Stemmer(language).stemWord(word) or word for word in folded if word not in stop]


@given(st.lists(st.tuples(TEXTS, st.sampled_from([0, 1])), max_size=6))
def test_the_fast_path_gives_the_terms_of_a_plain_reading(texts):
    lexicon = Lexicon(Analysis(("en", "es")))
    for _ in "cold", "warm":
        tokens = lexicon.read([text.encode() for text, _ in texts], [language for _, language in texts])
        names = list(lexicon.ids)
        for index, (text, language) in enumerate(texts):
            found = tokens.terms[tokens.indptr[index] : tokens.indptr[index + 1]]
            assert [names[term] for term in found] == reference(text, ("en", "es")[language])


@pytest.mark.parametrize(
    ("language", "spellings"),
    [
        ("es", ["educación", "EDUCACION", "educacio\u0301n", "edu\u00adcación", "¿Educaciones?"]),
        ("en", ["fishing", "ﬁshing", "FISHED", "ｆｉｓｈ"]),
        ("de", ["Straße", "STRASSE", "Straßen"]),
        ("el", ["παιδεία", "ΠΑΙΔΕΙΑ"]),
    ],
)
def test_spellings_of_one_word_meet(language, spellings):
    assert len({term for spelling in spellings for term in terms(spelling, language)}) == 1


@pytest.mark.parametrize(
    ("language", "text"), [("en", "EU AI US IT WHO 5G research fire home will"), ("es", "UE empleo trabajo estado")]
)
def test_no_topic_is_a_stop_word(language, text):
    assert len(terms(text, language)) == len(text.split())


def test_a_language_without_a_stemmer_keeps_its_words():
    assert terms("Skolas skolām", "lv") == ["skolas", "skolam"]


def test_marks_that_are_letters_survive():
    assert terms("किताब", "xx") == ["किताब"]
    assert terms("мой мои", "xx") == ["мой", "мои"]


def test_stemming_and_stop_words_can_be_turned_off():
    assert terms("The schools", "en", stemming=False, stop_words=False) == ["the", "schools"]


@pytest.mark.parametrize("name", ["es", "ES", "es-AR", "es_ES", "spa", " Spanish"])
def test_names_of_a_language(name):
    assert language_code(name) == "es"


def test_a_closed_lexicon_forgets_and_still_reads_alike(monkeypatch):
    monkeypatch.setattr(lexicon_module, "MAX_REMEMBERED", 50)
    lexicon = Lexicon(Analysis(("en",)), ["school"], closed=True)
    for batch in range(20):
        tokens = lexicon.read([b" ".join(b"w%dx%d" % (batch, i) for i in range(30)) + b" Schools"], [0])
        assert tokens.terms.tolist() == [-1] * 30 + [0]
        assert len(tokens.spellings) < 100


@given(st.lists(st.lists(st.integers(-1, 9))))
def test_counts(rows):
    ids, indptr = np.array([i for row in rows for i in row], np.int32), np.cumsum([0, *map(len, rows)])
    assert count(ids, indptr, 8).toarray().tolist() == [[Counter(row)[i] for i in range(8)] for row in rows]


def test_a_table_keeps_its_keys_as_it_grows():
    keys, table = np.random.default_rng(0).permutation(10_000) << 32, HashTable()
    for part in np.split(keys[:9000], 9):
        table.add(part)
    assert table.find(keys).tolist() == [*range(9000), *[-1] * 1000]


@given(
    st.lists(st.sampled_from([*PIECES, "e\u0301", "か\u3099", "=\u0338", "\u00ad", "é" * 60, "я" * 140])).map("".join),
    st.integers(1, 90),
)
def test_a_text_read_in_pieces_has_the_same_words(text, size):
    with mock.patch.object(analysis, "_PIECE", size):
        assert [word for piece in analysis.words_by_piece(text) for word in piece] == analysis.words(text)


@given(st.text(st.characters(max_codepoint=0x180)))
def test_the_table_folds_as_the_general_rule_does(text):
    assert fold(text) == analysis._fold_any(text)


@given(st.lists(TEXTS, max_size=6), st.integers(1, 60))
def test_blocks_and_steps_change_nothing(texts, size):
    def read():
        tokens = Lexicon(Analysis(("en",))).read([text.encode() for text in texts], [0] * len(texts), chunks=True)
        return [part.tolist() for part in (*tokens[:4], *tokens.chunks[:4])]

    whole = read()
    with mock.patch.multiple(lexicon_module, _BLOCK_BYTES=size, _STEP_CHUNKS=size):
        assert read() == whole
