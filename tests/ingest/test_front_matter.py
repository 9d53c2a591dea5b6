import pytest

from streamfilter.ingest import markdown
from tests.ingest.files import documents


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Tolls Bill\nThe tolls fixed on 2 May 1961 are abolished.", None),
        ("Tolls Bill\nThe bridge was opened on 2 May 1961.", None),
        ("Tolls Bill\nThis abolishes the tolls that were fixed by the order of\n2 May 1961\nand later raised.", None),
        (
            "Tolls Bill\nSince 2 May 1961 every lorry has paid to cross\nthe bridge.\nPublished 5 March 2024",
            "2024-03-05",
        ),
        ("Review of the Tolls Order of 2 May 1961\nIt is out of date.", None),
        ("Projet modifiant la loi du 2 mai 1961\nDéposé le 5 mars 2024", "2024-03-05"),
        ("Tolls Bill\nOrdered, by the House, to be printed, 5 March 2024.", "2024-03-05"),
        ("Informe sobre peajes\nSevilla, a 5 de marzo de 2024.", "2024-03-05"),
        ("Minutes of 5 March 2024\nPublished 8 March 2024", "2024-03-05"),
        ("Order paper for Tuesday 5 March 2024\n1. Tolls", "2024-03-05"),
        ("Report on the tolls of the northern bridges\n5 March 2024\nThey are high.", "2024-03-05"),
        ("Transport Committee, 05.03.2024, Room 4\nTolls", "2024-03-05"),
    ],
)
def test_the_date_is_the_papers_own_and_never_one_that_it_cites(text, day):
    (found,), _ = documents(("paper.txt", text))
    assert (found.date and str(found.date)) == day


@pytest.mark.parametrize("start", ["\n" * 40_000, "\ufeff" + " \r\n" * 5461, "\n" * 16_383], ids=range(3))
def test_a_long_blank_start_hides_neither_the_text_nor_its_format_nor_its_lines(start):
    found, report = documents(
        ("a", f"{start}Tolls rise."), ("b", f'{start}{{"id": "b", "title": "Tolls"}}\n{{"id": "c"}}\n')
    )
    assert [document.text or document.title for document in found] == ["Tolls rise.", "Tolls"]
    assert report.problems[0].place == f"b:{start.count(chr(10)) + 2}"


def test_long_markdown_is_read_in_pieces_to_the_same_text(monkeypatch):
    text = "# Tolls\n\n" + "A *high* [toll][t].\n\n```\na *b*\n\nc\n```\n\n" * 40 + "[t]: https://example.org\n"
    whole = markdown.read_markdown(text)
    monkeypatch.setattr(markdown, "_PIECE", 200)
    assert markdown.read_markdown(text) == whole
    assert whole[1][:3] == ["Tolls", "A high toll.", "a *b*"]
