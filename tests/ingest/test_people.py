"""Rosters in each format: who sits, and their party, constituency, committees and emails."""

import json

import pytest

from tests.ingest.files import reasons, roster, zipped


def affiliations(entry):
    return entry.party, entry.constituency, entry.committees, entry.emails


def ends(*files):
    return {entry.id: entry.end and str(entry.end) for entry in roster(*files)[0]}


def persons(**people):
    """A `listPerson`. Each person has affiliations written as `ref from to`."""

    def affiliation(written):
        ref, *days = written.split()
        dates = " ".join(f'{side}="{day}"' for side, day in zip(("from", "to"), days, strict=False))
        return f'<affiliation role="member" ref="#{ref}" {dates}/>'

    listed = (f'<person xml:id="{who}">{"".join(map(affiliation, held))}</person>' for who, held in people.items())
    return "list.xml", f"<listPerson>{''.join(listed)}</listPerson>"


def corpus_root(until, term_end=""):
    chamber = f'<org xml:id="H" role="parliament"><listEvent><event from="2020" {term_end}/></listEvent></org>'
    setting = f'<setting><date from="2020-01-01" to="{until}"/></setting>'
    return "root.xml", f"<teiCorpus><teiHeader>{setting}<listOrg>{chamber}</listOrg></teiHeader></teiCorpus>"


@pytest.mark.parametrize(
    ("cell", "committees"),
    [
        ("Farming, Food and Fisheries; Rail", ("Farming, Food and Fisheries", "Rail")),
        ("Farming, Food and Fisheries", ("Farming, Food and Fisheries",)),
        ("Health, Rail", ("Health", "Rail")),
        ("Health and Care Committee, Rail Committee", ("Health and Care Committee", "Rail Committee")),
        ("['Health', 'Rail']", ("Health", "Rail")),
        ("Health | Rail", ("Health", "Rail")),
    ],
)
def test_a_table_and_json_give_the_same_entry(cell, committees):
    fields = {"id": "fen", "Partido": "Tide", "Electorate": "North Fen", "Committees": cell}
    fields["E-mail"] = "Office <a@example.org>, b@example.org"
    table = "\t".join(fields) + "\n" + "\t".join(fields.values())
    (row,), (line,) = roster(("x.tsv", table))[0], roster(("x.jsonl", json.dumps(fields)))[0]
    assert (
        affiliations(row) == affiliations(line) == ("Tide", "North Fen", committees, ("a@example.org", "b@example.org"))
    )


def test_a_table_with_a_row_for_each_term_and_a_column_for_each_committee():
    table = (
        "id,from,to,party,committee 1,committee 2\nfen,2024-07-05,,Tide,Fish,Rail\nfen,2010-05-07,2024-05-30,Moor,Art,"
    )
    assert affiliations(roster(("x.csv", table))[0][0]) == ("Tide", None, ("Fish", "Rail"), ())


def test_json_may_give_objects():
    line = {"id": "fen", "party": {"id": 4, "name": "Tide"}, "committees": [{"name": "Fish"}]}
    assert affiliations(roster(("x.jsonl", json.dumps(line)))[0][0]) == ("Tide", None, ("Fish",), ())


@pytest.mark.parametrize(
    "content",
    ["```\nid,name\nfen,Fen\n```\nAnything else?", "|id|name|\n|---|:---|\n|fen|Fen|", '~~~json\n{"id": "fen"}\n~~~'],
)
def test_markdown_around_a_pasted_roster_is_nobody(content):
    found, report = roster(("pasted", content))
    assert ([entry.id for entry in found], report.refused) == (["fen"], 0), reasons(report)


def test_popolo_with_the_committees_in_another_file():
    seats = [
        {"person_id": "p", "post_id": "s", "on_behalf_of_id": "moor", "start_date": "2015", "end_date": "2019-11"},
        {
            "person_id": "p",
            "post_id": "s",
            "on_behalf_of_id": "t",
            "start_date": "2019-12-12",
            "end_date": "2024-05-30",
        },
    ]
    people = {
        "persons": [{"id": "p", "contact_details": [{"type": "email", "value": "a@example.org"}]}, {"id": "clerk"}],
        "organizations": [{"id": "t", "name": "Tide", "classification": "party"}],
        "posts": [{"id": "s", "area": {"name": "North Fen"}}],
        "memberships": seats,
    }
    places = [
        {"person_id": "p", "organization_id": "7", "start_date": "2020-01-01"},
        {"person_id": "p", "organization_id": "art-committee", "start_date": "2016", "end_date": "2017"},
    ]
    posts = {"memberships": places, "organizations": [{"id": "7", "name": "Fish Committee"}]}
    (entry,), report = roster(("ministers.json", json.dumps(posts)), ("people.json", json.dumps(people)))
    assert affiliations(entry) == ("Tide", "North Fen", ("Fish Committee",), ("a@example.org",))
    assert (str(entry.start), str(entry.end), report.problems) == ("2015-01-01", "2024-05-30", [])


def test_parlamint_names_organisations_from_the_list_beside_it(tmp_path):
    held = '<affiliation ref="#H" from="2020" ana="#XX-const.North_Fen"/><affiliation ref="#T"/><affiliation ref="#F"/>'
    listed = f'<listPerson><person xml:id="fen">{held}<email>a@example.org</email></person></listPerson>'
    (tmp_path / "XX-listPerson.xml").write_text(listed)
    (tmp_path / "XX-listOrg.xml").write_text(
        '<listOrg><org xml:id="T" role="politicalParty"><orgName full="abb">T</orgName><orgName>Tide</orgName></org>'
        '<org xml:id="F" role="committee"><orgName>Fish</orgName></org></listOrg>'
    )
    (entry,), _ = roster(tmp_path / "XX-listPerson.xml")
    assert affiliations(entry) == ("Tide", "North Fen", ("Fish",), ("a@example.org",))


def test_openaustralia_seats_and_posts_join_their_person():
    files = {
        "senators.xml": '<members><member id="m/1" firstname="Old" division="Quay" party="Tide" fromdate="2001-01-01"'
        ' todate="2007-06-30"/><member id="m/2" lastname="Fen" fromdate="2019-07-01" todate="9999-12-31"/></members>',
        "ministers.xml": '<ministers><moffice matchid="m/1" position="Minister" fromdate="2002-01-01"/></ministers>',
        "people.xml": '<people><person id="p/1" latestname="Old Quay"><office id="m/1"/></person></people>',
    }
    (quay, fen), _ = roster(("lists.zip", zipped(files)))
    assert (quay.id, quay.party, quay.constituency, str(quay.end)) == ("p/1", "Tide", "Quay", "2007-06-30")
    assert (quay.roles[0].role, fen.id, fen.end) == ("government", "m/2", None)


CLIPPED = persons(a=["H 2020 2023-06-30"], b=["H 2020 2023-06-30"], gone=["H 2020 2023-04-01"])


@pytest.mark.parametrize("root", [[], [corpus_root("2023-06-30")]])
def test_seats_that_end_with_the_corpus_are_still_held(root):
    assert ends(CLIPPED, *root) == {"a": None, "b": None, "gone": "2023-04-01"}


@pytest.mark.parametrize(
    "other", [corpus_root("2024-12-31"), corpus_root("2023-06-30", 'to="2023-06-30"'), persons(new=["H 2023-07-01"])]
)
def test_seats_that_really_ended_stay_ended(other):
    assert ends(CLIPPED, other)["a"] == "2023-06-30"


def test_seats_that_end_at_each_members_last_speech_are_still_held():
    recent = {f"m{n}": [f"H 2020 2023-{n % 6 + 1:02}-{n + 1:02}"] for n in range(24)}
    assert ends(persons(**recent, gone=["H 2016 2019"])) == dict.fromkeys(recent) | {"gone": "2019-12-31"}


def test_a_witness_is_left_off_only_where_seats_are_listed():
    found, report = roster(persons(fen=["H 2020"], witness=[], mayor=["party.T 2019"]))
    assert ([entry.id for entry in found], [list(ids) for ids in report.notes.values()]) == (
        ["fen"],
        [["witness", "mayor"]],
    )
    assert list(ends(persons(fen=["party.T"], moor=[]))) == ["fen", "moor"]


@pytest.mark.parametrize(
    "file",
    [
        persons(fen=["H 2020", "GOV 2023-02-01 2022-02-01"]),
        ("x.csv", "id,role,role_start,role_end\nfen,Minister,2023-02-01,2022-02-01"),
        ("x.jsonl", '{"id": "fen", "roles": [{"role": "government", "start": "2023-02-01", "end": "2022-02-01"}]}'),
    ],
)
def test_a_post_with_reversed_dates_does_not_refuse_the_person(file):
    (entry,), report = roster(file)
    assert (entry.end, str(entry.roles[0].start), len(report.notes)) == (None, "2022-02-01", 1)


def test_people_xml_alone_does_not_seat_former_members():
    listed = '<person id="fen"><office id="m/1" current="yes"/></person><person id="quay"><office id="m/2"/></person>'
    assert ends(("people.xml", f"<people>{listed}</people>")) == {"fen": None}
