import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from streamfilter.text.language_model import identifier

TEXTS = ["la vivienda protegida en andalucía", "the harbour dues", "die förderung der energie", "国会の審議", "", "7"]


@pytest.fixture(scope="module")
def original():
    return LanguageIdentifier.from_model_file(MODEL_FILE)


@pytest.mark.parametrize("languages", [(), ("es", "en")])
def test_the_mapped_model_ranks_languages_as_the_librarys_own_does(original, languages):
    original.set_languages(languages or None)
    assert [identifier(languages).rank(text) for text in TEXTS] == [original.rank(text) for text in TEXTS]
