import hashlib

from hypothesis import given
from hypothesis import strategies as st

from streamfilter.events import Document
from streamfilter.text import Analysis, Vocabulary
from streamfilter.text.fingerprint import _PLAIN, exact_fingerprint, fingerprint, fingerprints

DOCUMENTS = [
    Document(id="1", title="School meals", text="Free school meals in schools", tags=("body:Education",)),
    Document(id="2", text="School meals and ferries"),
    Document(id="3", text="Ferries"),
]


def counted(vocabulary, **fields):
    row = vocabulary.read([Document(id="x", **fields)]).counts.toarray()[0]
    return {word.lower(): int(found) for word, found in zip(vocabulary.words, row, strict=True) if found}


def test_words_pairs_and_tags_are_counted_under_readable_names():
    vocabulary = Vocabulary.fit(DOCUMENTS, Analysis(("en",)), phrases=True)
    found = counted(vocabulary, title="SCHOOL", text="Meals: a school meal, unheard of", tags=["BODY: education"])
    assert found == {"school": 2, "meals": 2, "school meals": 1, "body:education": 1}


def test_rare_and_common_terms_can_be_left_out():
    assert set(Vocabulary.fit(DOCUMENTS, Analysis(("en",)), min_documents=2).stems) == {"school", "meal", "ferri"}
    assert Vocabulary.fit(DOCUMENTS, Analysis(("en",)), max_share=0.5).stems == ("free",)


def test_only_a_known_word_or_tag_makes_a_document_known():
    fields = [
        {"text": "..."},
        {"text": "ferry"},
        {"text": "zzz"},
        {"title": "zzz", "tags": ["body:Education"]},
        {"title": "the"},
    ]
    batch = Vocabulary.fit(DOCUMENTS, Analysis(("en",))).read([Document(id="x", **one) for one in fields])
    assert batch.known.tolist() == [False, True, False, True, False]


def test_a_bilingual_vocabulary_reads_each_document_in_its_language():
    spanish = "Las escuelas de nuestros pueblos necesitan más profesores para los niños"
    vocabulary = Vocabulary.fit([*DOCUMENTS, Document(id="4", text=spanish, language="es")], Analysis(("en", "es")))
    assert counted(vocabulary, text="profesor", language="es-ES") == {"profesores": 1}
    assert counted(vocabulary, text="Una escuela sin profesor es un problema para todos") == {
        "escuelas": 1,
        "profesores": 1,
    }


@given(st.text(), st.text(st.characters(codec="utf-8") | st.sampled_from(" \t\r\n\u00a0\u2003\u3000\u200b\u0085")))
def test_an_exact_fingerprint_hashes_all_but_white_space(title, text):
    visible = ("".join(c for c in part if not c.isspace() and c not in "\u200b\ufeff") for part in (title, text))
    expected = hashlib.sha256("\n".join(visible).encode()).hexdigest()[:32]
    assert exact_fingerprint(title.encode(), text.encode()) == expected


def test_a_fingerprint_ignores_typography_and_nothing_else():
    def of(text):
        return fingerprint(b"Ports", text.encode())

    plain = 'The port\'s "final" café - 1.5 m...'
    assert of("The port\u2019s \u201c\ufb01\xadnal\u201d cafe\u0301 \u2013 1.5 m\u2026") == of(plain)
    assert of(plain) == exact_fingerprint(b"Ports", plain.encode())
    assert len({of(plain), of(plain.replace("1.5", "15")), of(plain.replace("é", "e")), of(plain.lower())}) == 4


@given(
    st.text(st.characters(codec="utf-8", exclude_categories=["M"]) | st.sampled_from("\u2019\u02bc\xad\u2026\ufb03"))
)
def test_a_fingerprint_is_the_exact_one_of_the_plain_text(text):
    plain = text.translate({ord(form): letters for letters, forms in _PLAIN.items() for form in forms})
    assert fingerprint(b"", text.encode()) == exact_fingerprint(b"", plain.encode())


@given(st.lists(st.tuples(*[st.text("a é\n\u0301\u2019\xad\ufb03\u00a0¿")] * 2), max_size=5))
def test_a_fingerprint_does_not_depend_on_the_batch(documents):
    pairs = [(title.encode(), text.encode()) for title, text in documents]
    alone = [(fingerprint(*pair), exact_fingerprint(*pair)) for pair in pairs]
    assert fingerprints([part for pair in pairs for part in pair]) == alone
