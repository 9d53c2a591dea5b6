import csv
import datetime as dt
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.errors import SettingsError
from tests.ingest.files import documents, reasons, roster, speeches, workbook

ROWS = [
    ["Speech ID", "Speaker", "Date", "Topic", "Text"],
    ["1", "Saltmarsh", "2024-03-25", "Fisheries", 'Quotas, "fair" ones;\nand soon'],
    ["2", "The Minister for Fish (North Fen)", "2024-03-25", "Fisheries", "Mañana"],
]


def written(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "file",
    [
        ("x.csv", written(ROWS, ";")),
        ("x", written(ROWS, "\t")),
        ("x.txt", "\ufeff" + written(ROWS, "|")),
        ("x.csv", written([["Speeches of the day"], [], ROWS[0], ["", ""], ROWS[1], ROWS[0], ROWS[2]])),
        ("x", workbook({"Notes": [], "Day": [["Speeches"], [], ROWS[0], [1, *ROWS[1][1:]], ROWS[2]]})),
    ],
    ids=range(5),
)
def test_a_table_gives_the_same_however_it_was_saved(file):
    found, report = speeches(file)
    assert [(s.id, s.mp_id, s.role, s.title, s.text, str(s.date)) for s in found] == [
        ("1", "saltmarsh", "member", "Fisheries", ROWS[1][4], "2024-03-25"),
        ("2", "north-fen", "government", "Fisheries", "Mañana", "2024-03-25"),
    ]
    assert not report.problems


@given(st.lists(st.text('ab ,;"\t\n|é').map(lambda text: f"x{text}x"), min_size=1), st.sampled_from(",;\t|"))
def test_any_text_survives_quoting(texts, separator):
    content = written([["id", "text"], *enumerate(texts)], separator)
    assert [document.text for document in documents(("x.csv", content))[0]] == texts


def test_paragraph_rows_make_one_speech_with_a_stable_id():
    rows = [["title", "speaker", "text"], ["Fish", "A", "<p>One &amp; <b>two</b></p>"], ["Fish", "A", "None"]]
    rows += [["Fish", "A", "Three [Laughter.]"], ["Fish", "NA", "Question put."], ["Fish", "B", "No"]]
    found, report = speeches(("x.csv", written(rows)))
    assert [(s.text, s.position) for s in found] == [("One & two\nThree", 0), ("No", 1)]
    assert (report.skipped, report.refused) == (2, 0)
    assert speeches(("other.csv", written([rows[0], rows[-1]])))[0][0].id == found[1].id


def test_numbers_as_spreadsheets_write_them():
    rows = [[n, "101.0", "Fish", position, "x"] for n, position in enumerate(["1.000000E+00", "2.0", "#REF!", "1,200"])]
    found, _ = speeches(("x.csv", written([["id", "mp_id", "title", "position", "text"], *rows])))
    assert [(speech.mp_id, speech.position) for speech in found] == [("101", 1), ("101", 2), ("101", 3), ("101", 1200)]


def test_bad_rows_are_refused_by_line_and_swallow_nothing():
    content = 'id,mp_id,text\n1,a,"never closed\n2,a,good\n3,a,too,many\n4,,nobody\n5,a,"good\ntoo"\n'
    found, report = speeches(("x.csv", content))
    assert [speech.id for speech in found] == ["2", "5"]
    assert [(p.outcome, p.place) for p in report.problems] == [("refused", f"x.csv:{line}") for line in (2, 4, 5)]


def test_quotes_that_never_pair_up_end_the_file():
    found, report = documents(("x.csv", "id,title,text\n1,Fish,Cod\n" + 'x",y,"\n' * 5000))
    assert len(found) == 1
    assert report.refused < 20
    assert "do not pair up" in report.problems[-1].reason


def test_quotes_in_a_tab_separated_file_may_be_the_speakers():
    assert speeches(("x.tsv", 'id\tmp_id\ttext\n1\ta\t"Never" he said\n'))[0][0].text == '"Never" he said'


def test_unknown_columns_are_named_and_can_be_mapped():
    file = ("x.csv", "Nr;Wer;Wortlaut\n1;Saltmarsh;Fisch\n")
    assert "among: Nr, Wer, Wortlaut. Name it, as in --column text=NAME" in reasons(speeches(file)[1])
    assert speeches(file, columns={"text": "wortlaut", "mp_id": "Wer"})[0][0].mp_id == "Saltmarsh"
    assert "no column was found for date" in reasons(speeches(("x.csv", written(ROWS)), columns={"date": "When"})[1])
    with pytest.raises(SettingsError, match="the fields are"):
        speeches(file, columns={"words": "Wortlaut"})


def test_another_encoding_is_named_not_guessed():
    file = ("x.csv", written(ROWS).encode("cp1252"))
    found, report = speeches(file)
    assert (len(found), report.problems[0].place) == (1, "x.csv:4")
    assert "--encoding cp1252" in reasons(report)
    assert speeches(file, encoding="cp1252")[0][1].text == "Mañana"


def test_documents_with_lists_and_without_ids():
    rows = [["Title", "Summary", "Tags", "Authors"], ["Fish", "Quotas", "sea, coast; food", "['a', 'b']"]]
    (found, other), _ = documents(("x.csv", written([*rows, ["Fish", "Nets"]])))
    assert (found.text, found.tags, found.authors) == ("Quotas", ("sea, coast", "food"), ("a", "b"))
    assert found.id != other.id


def test_a_merged_cell_belongs_to_each_row_and_other_sheets_are_noted():
    sheets = {"Day": [["date", "title"], [45376, "Fish"], [None, "Roads"]], "Notes": [["Ask the clerk"]]}
    found, report = documents(("x.xlsx", workbook(sheets, '<mergeCells><mergeCell ref="A2:A3"/></mergeCells>')))
    assert [document.date for document in found] == [dt.date(2024, 3, 25)] * 2
    assert reasons(report).startswith("skipped x.xlsx, sheet Notes: no column")


def test_a_far_cell_is_refused_before_memory_is_taken():
    far = '<sheetData><row r="9000"><c r="XFD9000"><v>1</v></c></row></sheetData>'
    assert "the limit is 50,000,000" in reasons(documents(("x.xlsx", workbook({"A": [["title"]]}, far)))[1])


def test_a_roster_joins_a_persons_rows():
    content = "ID;Name;Role;From;To;Interests\nsm;Saltmarsh;MP;2010-05-06;2015-03-30;fish\n"
    content += "sm;Saltmarsh;Minister of State;2017-06-08;;ports\n;North Fen;;;13/01/2020;\n"
    (first, second), _ = roster(("x.csv", content))
    assert (str(first.start), first.end, first.interests) == ("2010-05-06", None, ("fish", "ports"))
    assert [(role.role, str(role.start)) for role in first.roles] == [("government", "2017-06-08")]
    assert (second.id, str(second.end)) == ("north-fen", "2020-01-13")
