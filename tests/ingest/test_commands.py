import json

import pytest
from typer.testing import CliRunner

from streamfilter.bus import open_bus
from streamfilter.cli.main import app
from streamfilter.events import RosterEntry
from streamfilter.members import member_message
from tests.ingest.files import commons_day

GOOD = '{"id": "a", "title": "Fish"}\n'


def run(*arguments, given=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=given)


@pytest.mark.parametrize(
    ("given", "status", "summary"),
    [
        (GOOD, 0, "1 read, 0 skipped, 0 refused"),
        (GOOD + "{bad\n", 3, "1 read, 0 skipped, 1 refused"),
        ("{bad\n", 1, "0 read, 0 skipped, 1 refused"),
        (commons_day("a", latest="no")[1], 0, "0 read, 1 skipped, 0 refused"),
    ],
)
def test_the_exit_status_and_summary_show_what_happened(given, status, summary):
    result = run("convert", "documents", "-", given=given)
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (status, summary)
    assert len(result.stdout.splitlines()) == int(summary[0])


def test_flags_reach_the_readers_and_every_problem_reaches_the_file(tmp_path):
    (table := tmp_path / "x.csv").write_bytes(("Wer;Was;Date\nFen;Año;01/02/2024\n" + "Fen;;\n" * 9).encode("cp1252"))
    flags = "--column", "mp_id=Wer", "--column", "text=Was", "--dates", "day-first", "--encoding", "cp1252"
    result = run("convert", "interventions", table, *flags, "--problems", tmp_path / "problems")
    assert json.loads(result.stdout).items() >= {"mp_id": "Fen", "text": "Año", "date": "2024-02-01"}.items()
    assert "and 4 more" in result.stderr
    assert len((tmp_path / "problems").read_text().splitlines()) == 9


def test_publish(embedded_settings):
    where = "--data-dir", embedded_settings.data_dir
    with open_bus(embedded_settings) as bus:
        bus.publish([member_message(bus.topics.members, RosterEntry(id="gone", aliases=["person/2"], erased=True))])
        assert run("publish", "documents", "-", *where, given=GOOD).stdout == "Published 1 document.\n"
        day = commons_day("a", (1, "Cod"), (2, "Hake"), (3, "Ling"))[1]
        assert run("publish", "interventions", "-", *where, given=day).stdout == "Published 2 interventions.\n"
        again = run("publish", "interventions", "-", *where, given=day)
        assert again.stdout == "Published 0 interventions, 2 were there already.\n"
        with bus.reader(bus.topics.documents) as reader:
            assert [message.key for message in reader.drain()] == ["a"]
