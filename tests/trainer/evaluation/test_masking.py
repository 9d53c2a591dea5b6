import pytest

from streamfilter.events import Document
from trainer.evaluation.masking import NameMask

MASK = NameMask(["Green Vântry", "Ostrel, del Quillon"], ["A green belt, del mar, and green fields, said Vantry."])


@pytest.mark.parametrize(
    ("written", "masked"),
    [
        ("Question from VANTRY on ferries", "Question from on ferries"),
        ("Green Vantry's Green Belt Bill", "'s Green Belt Bill"),
        ("quillon del ostrel: ley del mar", ": ley del mar"),
    ],
)
def test_names_go_and_ordinary_words_stay(written, masked):
    document = MASK(Document(id="d", title=written, text=written, tags=[written]))
    assert {" ".join(text.split()) for text in (document.title, document.text, *document.tags)} == {masked}
