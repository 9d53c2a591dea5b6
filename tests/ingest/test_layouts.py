"""The less usual shapes of formats that have readers."""

from pathlib import Path

import pytest

from tests.ingest.files import documents, reasons, roster, speeches, zipped

XLS = Path(__file__).with_name("papers.xls").read_bytes()
"""Written with xlwt: a title, a header, and one row with a number, a text and a date."""


def ods(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    sheet = f'<office:spreadsheet><table:table table:name="Papers">{rows}</table:table></office:spreadsheet>'
    body = f"<office:body>{sheet}</office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
        }
    )


def ods_row(*cells, repeated=""):
    opening = f'<table:table-cell office:value-type="string" {repeated.format("columns")}>'
    filled = "".join(f"{opening}<text:p>{cell}</text:p></table:table-cell>" for cell in cells)
    return f"<table:table-row {repeated.format('rows')}>{filled}</table:table-row>"


ODS = ods(ods_row("ID", "Title", "Date") + ods_row("17", "Rural bus services", "5 March 2024"))


@pytest.mark.parametrize("file", [("a.xls", XLS), ("upload", XLS), ("upload", ODS)], ids=["xls", "unnamed", "ods"])
def test_other_workbooks(file):
    found, report = documents(file)
    assert [(d.id, d.title, str(d.date)) for d in found] == [("17", "Rural bus services", "2024-03-05")], reasons(
        report
    )


def test_a_cell_merged_downwards_in_ods_belongs_to_each_row():
    first = ods_row("Buses", "2024-03-05").replace("><text:p>2024", ' table:number-rows-spanned="2"><text:p>2024')
    found, _ = documents(("a.ods", ods(ods_row("Title", "Date") + first + ods_row("Trams") + ods_row("Ferries"))))
    assert [str(document.date) for document in found] == ["2024-03-05", "2024-03-05", "None"]


def test_a_small_ods_file_cannot_fill_the_memory():
    found, report = documents(("a.ods", ods(ods_row("title", repeated='table:number-{}-repeated="9000"'))))
    assert (found, report.refused) == ([], 1)
    assert "limit" in reasons(report)


@pytest.mark.parametrize("root", ["publicwhip", "people"])
def test_people_xml_is_a_roster_and_joins_a_persons_seats(root):
    seats = '<office id="member/1"/><office id="member/2" current="yes"/>'
    people = "people.xml", f'<{root}><person id="person/7" latestname="North Fen">{seats}</person></{root}>'
    (entry,), _ = roster(people)
    assert (entry.id, entry.name, entry.aliases) == ("person/7", "North Fen", ("member/1", "member/2"))
    day = '<debates><speech id="debate/2024-03-05.1.1" speakerid="member/2"><p>Cod</p></speech></debates>'
    found, report = speeches(("day.xml", day), people)
    assert ([speech.mp_id for speech in found], report.skipped, report.refused) == (["person/7"], 1, 0)


@pytest.mark.parametrize(
    ("body", "roles"), [("#GoGB", 1), ("#GOV", 1), ("#ParlaMint-XX-GOV", 1), ("#parliament.HC", 0), ("#party.GoGo", 0)]
)
def test_the_names_that_corpora_give_the_government(body, roles):
    post = f'<affiliation from="2021-04-21" ref="{body}" role="member"/>'
    (entry,), _ = roster(("list.xml", f'<listPerson><person xml:id="NorthFen">{post}</person></listPerson>'))
    assert len(entry.roles) == roles


@pytest.mark.parametrize("kind", ["debate", "debateRecord"])
def test_akoma_ntoso_of_the_first_version_and_with_dated_speeches(kind):
    said = '<speech by="#fen" startTime="2024-03-05T10:00:00"><p>Cod<remark>Laughter</remark>quotas</p></speech>'
    (speech,), _ = speeches(("day.xml", f"<akomaNtoso><{kind}><debateBody>{said}</debateBody></{kind}></akomaNtoso>"))
    assert (speech.mp_id, speech.text, str(speech.date)) == ("fen", "Cod quotas", "2024-03-05")


def test_unknown_json_fields_are_ignored_whatever_they_are_called():
    line = '{"id": "a", "mp_id": "fen", "text": "Cod", "start": "10:30", "end": 95.5}'
    assert [len(read(("a.jsonl", line))[0]) for read in (documents, speeches)] == [1, 1]
