import datetime as dt

import pytest

from streamfilter.bus import Outgoing, open_bus
from streamfilter.errors import RecordError
from streamfilter.events import Intervention, RosterEntry
from streamfilter.members import member_message
from tests.filter.harness import command, read
from tests.ingest.files import commons_day

SPEECHES = [
    Intervention(id=f"{mp_id}-{day}", mp_id=mp_id, text="Fish", date=day and dt.date(2025, 3, day))
    for mp_id in ("north", "nrth", "south")
    for day in (None, 1, 2)
]


def held(bus):
    latest = {message.key: message.value for message in read(bus, bus.topics.interventions)}
    return {key for key, value in latest.items() if value}


def send(bus, speeches):
    bus.publish(Outgoing(bus.topics.interventions, speech.id, speech.dump()) for speech in speeches)


@pytest.fixture
def retract(embedded_settings):
    """Returns what the command printed, and the ids that are gone."""
    with open_bus(embedded_settings) as bus:
        send(bus, SPEECHES)
        bus.publish([member_message(bus.topics.members, RosterEntry(id="north", aliases=["nrth"]))])

        def run(*arguments):
            printed = command(embedded_settings, "retract", "interventions", *arguments).stdout
            return printed, {speech.id for speech in SPEECHES} - held(bus)

        run.bus = bus
        yield run


@pytest.mark.parametrize(
    ("flags", "gone"),
    [
        ("--mp nrth", "nrth-None nrth-1 nrth-2"),
        ("--mp north --since 2025-03-02", "north-2 nrth-2"),
        ("--until 2025-03-01", "north-1 nrth-1 south-1"),
        ("--since 2026-01-01", ""),
    ],
)
def test_flags_choose_and_without_yes_it_is_a_preview(retract, flags, gone):
    printed, nothing = retract(*flags.split())
    assert (printed.startswith(f"Found {len(gone.split())} of the 9 "), nothing) == (True, set())
    assert retract(*flags.split(), "--yes")[1] == set(gone.split())


def test_a_file_takes_back_only_what_still_stands_of_it(retract, write_records):
    send(retract.bus, [SPEECHES[0].model_copy(update={"text": "Corrected"})])
    printed, gone = retract(write_records(SPEECHES[:3]), "--yes")
    assert (gone, "1 stay, because another version" in printed) == ({"north-1", "north-2"}, True)


def test_a_file_that_gives_nothing_chooses_nothing(retract, write_records):
    assert retract(write_records([]), "--mp", "south", "--yes")[1] == set()


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("", "say what to retract"),
        ("--mp suoth", "did you mean south"),
        ("--since 2025-03-02 --until 2025-03-01", "after"),
    ],
)
def test_a_doubtful_choice_is_refused(retract, flags, reason):
    with pytest.raises(RecordError, match=reason):
        retract(*flags.split(), "--yes")


def test_a_transcript_can_be_retracted_and_published_again(bus, bus_settings, tmp_path):
    name, content = commons_day("a", (1, "Quotas"), (2, "Harbours"))
    (file := tmp_path / name).write_text(content, encoding="utf-8")
    command(bus_settings, "publish", "interventions", file)
    published = held(bus)
    command(bus_settings, "retract", "interventions", file, "--yes")
    assert held(bus) == set() != published
    command(bus_settings, "publish", "interventions", file)
    assert held(bus) == published


def test_a_table_whose_row_numbers_clashed_with_anothers_takes_back_its_own(embedded_settings, tmp_path):
    for name, day in (("right", "2025-03-01"), ("wrong", "2025-04-01")):
        (tmp_path / f"{name}.csv").write_text(f"id,mp_id,date,text\n1,{name},{day},On {name} things\n")
        command(embedded_settings, "publish", "interventions", tmp_path / f"{name}.csv")
    printed = command(embedded_settings, "retract", "interventions", tmp_path / "wrong.csv", "--yes").stdout
    assert printed.startswith("Found 1 of the 2 published interventions, dated 2025-04-01")


def test_the_api_previews_and_retracts_for_operators_alone(site):
    def post(path, role="operator", **body):
        return site.client.post(f"/v1/retractions/interventions{path}", headers=site.bearer(role=role), **body)

    send(site.bus, SPEECHES)
    assert post("?mp=south&confirm=true", "ingest").status_code == 403
    assert post("?confirm=true").status_code == post("/files?confirm=true").status_code == 422
    counts = {"found": 3, "held": 9, "replaced": 0, "retracted": 0, "members": {"south": 3}}
    assert post("?mp=south").json() == counts | {"first": "2025-03-01", "last": "2025-03-02"}
    assert len(held(site.bus)) == 9
    assert post("?mp=south&confirm=true").json()["retracted"] == 3
    file = b"\n".join(speech.dump() for speech in SPEECHES[:3])
    assert post("/files?confirm=true&name=wrong.jsonl", content=file).json()["retracted"] == 3
    assert held(site.bus) == {"nrth-None", "nrth-1", "nrth-2"}
