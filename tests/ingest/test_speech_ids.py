"""Speeches and speakers that a source numbers or names alike stay apart."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.events import Intervention
from streamfilter.ingest import Report, read_interventions
from streamfilter.ingest.publisher import Publisher
from tests.filter.harness import read
from tests.ingest.files import roster, speeches, upload


def table(day, *said):
    rows = (f"{number},2024-03-{day:02},{who},{text}\n" for number, (who, text) in enumerate(said, 1))
    return f"{day}.csv", "id,date,speaker,text\n" + "".join(rows)


def publish(bus, *files):
    """Publishes each file by itself, and gives what the topic then holds."""
    for file in files:
        publisher, report = Publisher(bus), Report()
        publisher.interventions(read_interventions([upload(*file)], report, None, publisher.sitting_index), report, ())
    return list({speech.id: speech for speech in read(bus, bus.topics.interventions, Intervention)}.values())


def texts(found):
    return sorted({speech.id: speech.text for speech in found}.values())


MONDAY, TUESDAY = table(4, ("Fen", "Order."), ("Moor", "Cod")), table(5, ("Fen", "Order."), ("Moor", "Rail"))


@given(st.lists(st.tuples(st.integers(1, 3), st.lists(st.sampled_from(["Fen", "Moor"]), max_size=4)), max_size=4))
def test_no_numbered_row_replaces_another(days):
    files = [
        table(day, *((who, f"{n} said {at}") for at, who in enumerate(said))) for n, (day, said) in enumerate(days)
    ]
    assert len(texts(speeches(*files)[0])) == sum(len(said) for _, said in days)


def test_numbered_tables_published_in_turn_add_up_and_can_be_corrected(bus):
    assert texts(publish(bus, MONDAY, TUESDAY, TUESDAY, MONDAY)) == ["Cod", "Order.", "Order.", "Rail"]
    assert texts(publish(bus, table(5, ("Fen", "Order."), ("Moor", "Trams")))) == ["Cod", "Order.", "Order.", "Trams"]


def test_an_inserted_row_or_a_corrected_speaker_repeats_nothing(embedded):
    found = publish(embedded, MONDAY, table(4, ("Quay", "First"), ("Fen", "Order."), ("Moor", "Cod")))
    assert texts(found) == ["Cod", "First", "Order."]
    found = publish(embedded, table(4, ("Heath", "First")))
    assert (len(found), {speech.mp_id for speech in found}) == (3, {"heath", "fen", "moor"})


@pytest.mark.parametrize(("identifier", "day", "kept"), [(1, 6, ["New", "Old"]), (1, 5, ["New"]), ("s-1", 6, ["New"])])
def test_an_id_in_json_replaces_unless_it_is_another_days_number(embedded, identifier, day, kept):
    lines = [{"id": identifier, "mp_id": t, "text": t, "date": f"2024-03-0{d}"} for t, d in (("Old", 5), ("New", day))]
    assert texts(publish(embedded, *(("x.jsonl", json.dumps(line)) for line in lines))) == kept


def test_both_houses_answers_are_kept_even_under_one_number(embedded):
    def answers(letter, column, who, text):
        said = f'<reply id="w/wms/2009-03-12{letter}.7.1" colnum="{column}" person_id="{who}"><p>{text}</p></reply>'
        return "day.xml", f"<publicwhip>{said}</publicwhip>"

    files = (
        answers("b", "7WS", "fen", "Cod"),
        answers("a", "WS7", "quay", "Otters"),
        answers("b", "WS7", "quay", "Eels"),
    )
    assert texts(speeches(*files)[0]) == texts(publish(embedded, *files)) == ["Cod", "Eels"]


@pytest.mark.parametrize("unknown", ["-1", "-1.0", "-99", "unknown", "?"])
def test_a_placeholder_id_is_nobody(unknown):
    rows = [
        {"id": name or "x", "mp_id": unknown, "mp_name": name, "text": "Cod"} for name in ("North Fen", "Old Quay", "")
    ]
    as_table = "\n".join(",".join(row) for row in (rows[0], *map(dict.values, rows)))
    for file in (("x.csv", as_table), ("x.jsonl", "\n".join(map(json.dumps, rows)))):
        found, report = speeches(file)
        assert ([speech.mp_id for speech in found], report.skipped, report.refused) == (["north-fen", "old-quay"], 1, 0)


def named(*rows):
    return "x.csv", "date,speaker,text\n" + "".join(f'{day},"{who}",Words {n}\n' for n, (day, who) in enumerate(rows))


@pytest.mark.parametrize(
    ("day", "speaker", "mp_id"),
    [
        ("2024-03-05", "North Fen (Gullhaven) (Lab)", "north-fen-gullhaven"),
        ("2024-03-12", "<i>North Fen</i> (Gullhaven, Ind.)", "north-fen-gullhaven"),
        ("2024-09-02", "North Fen (Gullhaven)", "north-fen"),
        ("2024-03-05", "North Fen (Saltmarsh) (Ind)", "north-fen"),
        ("2024-03-05", "North Fen (in Welsh)", "north-fen"),
        ("2024-03-05", "North Fen (Minister for Fish)", "north-fen"),
    ],
)
def test_one_name_for_two_seats_at_one_time_is_two_members(day, speaker, mp_id):
    found, _ = speeches(named(("2024-03-05", "North Fen (Saltmarsh)"), (day, speaker), (day, "North Fen")))
    assert [speech.mp_id for speech in found] == ["north-fen", mp_id, mp_id]


def test_namesakes_stay_apart_from_one_command_to_the_next(embedded):
    days = [("2024-03-05", "Fen (Saltmarsh)"), ("2024-03-06", "Fen (Gullhaven)"), ("2025-01-01", "Fen (Gullhaven)")]
    assert [speech.mp_id for speech in publish(embedded, *map(named, days))] == [
        "fen",
        "fen-gullhaven",
        "fen-gullhaven",
    ]


def test_namesakes_in_a_roster_without_ids():
    found, _ = roster(("x.csv", "name,constituency\nNorth Fen,Saltmarsh\nNorth Fen,Gullhaven"))
    assert [entry.id for entry in found] == ["north-fen", "north-fen-gullhaven"]
