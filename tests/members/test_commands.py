"""`score`, `explain` and `members`, as an operator runs them."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from streamfilter.bus import Outgoing, open_bus
from streamfilter.cli.main import app
from streamfilter.demo import parliament
from streamfilter.errors import StreamfilterError
from streamfilter.events import Preferences
from streamfilter.events.inputs import ReplayedDocument
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from streamfilter.settings import Settings

DOCUMENTS = [*parliament.documents(3), parliament.new_document()]
COD = DOCUMENTS[0]


@pytest.fixture(autouse=True)
def store(parliament_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STREAMFILTER_MODELS", "models")
    monkeypatch.delenv("STREAMFILTER_KAFKA", raising=False)
    Path("documents.jsonl").write_bytes(b"".join(document.dump() + b"\n" for document in DOCUMENTS))
    Path("roster.csv").write_text(
        "id,name,interests,end\nnewtown,Member for Newtown,tidal lagoons,\ngullhaven,,cod,2025-01-31\n"
    )
    store = ModelStore("models")
    store.publish(parliament_model)
    return store


def run(*arguments, status=0):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def records(*arguments):
    return [json.loads(line) for line in run(*arguments, "--format", "jsonl").stdout.splitlines()]


def listed(*flags):
    return {person["id"]: person for person in records("members", "list", *flags)}


class TestScore:
    def test_prints_exactly_what_the_router_gives_and_touches_nothing(self, store):
        expected = [
            event for routed in Router(store.load()).route(DOCUMENTS) for event in routed.notifications.values()
        ]
        assert run("score", "documents.jsonl", "--format", "jsonl").stdout_bytes.splitlines() == expected != []
        assert not Path(".streamfilter").exists()

    def test_the_table_shows_each_document_and_obeys_no_escape(self):
        Path("odd.jsonl").write_text(json.dumps({"id": "odd", "title": "Zzz\x1b[2J"}))
        table = run("score", "documents.jsonl", "odd.jsonl").stdout
        assert f"{COD.id}: {COD.title}\n" in table
        assert "Member for Saltmarsh (saltmarsh)" in table
        assert table.endswith("odd: Zzz [2J\n  nobody: the model knows none of its words\n")

    def test_a_roster_applies_on_the_day_given(self):
        def subjects(*flags):
            return {event["subject"] for event in records("score", "documents.jsonl", "--roster", "roster.csv", *flags)}

        assert subjects("--today", "2025-01-31") - subjects() == {"gullhaven"}
        assert subjects("--mp", "newtown") == {"newtown"}

    def test_a_bad_line_is_named_and_the_rest_is_scored(self):
        Path("bad.jsonl").write_bytes(b'{"id": "empty"}\n' + COD.dump())
        result = run("score", "bad.jsonl", status=3)
        assert "bad.jsonl" in result.stderr
        assert "saltmarsh" in result.stdout

    @pytest.mark.parametrize(
        ("flags", "says"),
        [
            (["--models", "nowhere"], "no model in"),
            (["--mp", "nobody"], "there is no member"),
            (["--roster", "bad.jsonl"], "cannot use the roster"),
        ],
    )
    def test_mistakes_are_named(self, flags, says):
        Path("bad.jsonl").write_text('{"id": "a"}\n{"id": "b", "end": "soon"}\n')
        with pytest.raises(StreamfilterError, match=says):
            run("score", "documents.jsonl", *flags)


class TestExplain:
    def test_a_profile_has_the_members_words(self):
        (profile,) = records("explain", "--mp", "saltmarsh", "--words", "5")
        assert (len(profile["words"]), profile["model"]) == (5, "good")
        assert next(iter(profile["words"])) in run("explain", "--mp", "saltmarsh").stdout
        assert not Path(".streamfilter").exists()

    def test_each_document_gets_a_verdict(self):
        verdicts = records("explain", "--mp", "saltmarsh", "documents.jsonl")
        assert [one["notified"] for one in verdicts[:3]] == [True, False, False]
        assert (
            "declared interest"
            in run("explain", "--mp", "newtown", "--roster", "roster.csv", "--text", "Tidal lagoon").stdout
        )

    def test_files_take_the_input_flags_and_a_bad_one_fails(self):
        Path("papers.csv").write_text(f"id,Asunto del día\nq,{COD.title}\n", encoding="latin-1")
        flags = "--column", "title=Asunto del día", "--encoding", "latin-1"
        assert [one["notified"] for one in records("explain", "--mp", "saltmarsh", "papers.csv", *flags)] == [True]
        assert "missing.pdf" in run("explain", "--mp", "saltmarsh", "missing.pdf", status=1).stderr

    def test_a_published_document_shows_then_and_now(self, store):
        with open_bus(Settings()) as bus:
            bus.publish(
                [
                    Outgoing(bus.topics.documents, COD.id, COD.dump()),
                    Outgoing(bus.topics.routings, COD.id, Router(store.load()).route([COD])[0].routing),
                    member_message(bus.topics.members, Preferences(mp_id="saltmarsh", mute_words=["cod"])),
                ]
            )
        shown = run("explain", "--mp", "saltmarsh", "--document", COD.id).stdout
        assert f"Sent, by model {store.current()}" in shown
        assert "muted by “cod”" in shown

    @pytest.mark.parametrize(("replayed", "notified"), [(False, False), (True, True)])
    def test_a_publishers_only_for_counts_and_a_replays_does_not(self, replayed, notified):
        narrowed = ReplayedDocument(**vars(COD) | {"only_for": ["newtown"]}, streamfilter_replay=replayed)
        with open_bus(Settings()) as bus:
            bus.publish(Outgoing(bus.topics.documents, COD.id, one.dump()) for one in (COD, narrowed))
        [why] = records("explain", "--mp", "saltmarsh", "--document", COD.id)
        assert why["notified"] == notified

    @pytest.mark.parametrize(
        ("flags", "says"),
        [(["--mp", "saltmash"], "did you mean saltmarsh"), (["--mp", "saltmarsh", "--document", "x"], "no document x")],
    )
    def test_mistakes_are_named(self, flags, says):
        with pytest.raises(StreamfilterError, match=says):
            run("explain", *flags)


class TestMembers:
    def test_import_then_list(self):
        assert "Would add or change: 2" in run("members", "import", "roster.csv", "--dry-run").stdout
        assert "still served" in run("members", "import", "roster.csv").stdout
        assert "Added or changed: 0. Unchanged: 2" in run("members", "import", "roster.csv").stdout
        people = listed()
        assert [people[m]["status"] for m in ("newtown", "gullhaven", "saltmarsh")] == [
            "sitting",
            "left on 2025-01-31",
            "unlisted",
        ]
        assert {mp_id: person["model"] for mp_id, person in listed("--weak").items()} == {"newtown": "none"}
        assert "With no model: 1" in run("members", "list").stdout

    def test_a_complete_import_ends_the_others(self):
        run("members", "import", "roster.csv", "--complete", "--yes")
        assert [m for m, person in listed().items() if not person["status"].startswith("left")] == ["newtown"]

    @pytest.mark.parametrize("rows", ['{"id": "12"}', '{"id": "saltmarsh"}\n{"id": "gullhaven", "end": "soon"}'])
    def test_a_doubtful_complete_import_changes_nothing(self, rows):
        Path("doubtful.jsonl").write_text(rows)
        with pytest.raises(StreamfilterError, match="nothing was imported"):
            run("members", "import", "doubtful.jsonl", "--complete")
        assert {person["status"] for person in listed().values()} == {"unlisted"}

    def test_an_import_that_would_stop_most_alerts_says_so_and_needs_a_yes(self):
        everyone = list(listed())
        Path("ended.csv").write_text("id,end\n" + "".join(f"{mp_id},2020-01-01\n" for mp_id in everyone[1:]))
        warning = f"stops the alerts of {len(everyone) - 1} of the {len(everyone)} members"
        assert warning in run("members", "import", "ended.csv", "--dry-run").stderr
        for flags in (["ended.csv"], ["roster.csv", "--complete"]):
            with pytest.raises(StreamfilterError, match="give --yes"):
                run("members", "import", *flags)
        assert {person["status"] for person in listed().values()} == {"unlisted"}
        assert warning in run("members", "import", "ended.csv", "--yes").stderr
        assert [mp_id for mp_id, person in listed().items() if person["status"] == "unlisted"] == everyone[:1]

    def test_party_seat_committees_and_emails_are_imported_edited_and_shown(self):
        Path("seats.csv").write_text("id,Party,Riding,Committees,E-mail\nfen,Tide,North Fen,Fish; Rail,fen@example.org")
        run("members", "import", "seats.csv")
        flags = "--party", "", "--committee", "Health", "--remove-committee", "Fish", "--email", "desk@example.org"
        assert "Committees: Rail; Health" in run("members", "edit", "fen", *flags).stdout
        assert [listed()["fen"][field] for field in ("party", "constituency", "committees", "emails")] == [
            None,
            "North Fen",
            ["Rail", "Health"],
            ["fen@example.org", "desk@example.org"],
        ]
        assert "North Fen" in run("members", "list").stdout
        with pytest.raises(StreamfilterError, match="give one address"):
            run("members", "edit", "fen", "--email", "fen")

    def test_edits_add_up_and_can_be_undone(self):
        before = listed()
        run("members", "edit", "saltmarsh", "--alias", "gullhaven", "--end", "2020-01-01", "--interest", "eels")
        shown = run("members", "edit", "gullhaven", "--end", "none", "--role", "Chair:2019-01-01").stdout
        assert "chair, from 2019-01-01" in shown
        merged = listed()["saltmarsh"]
        assert (merged["status"], merged["aliases"], merged["interests"]) == ("sitting", ["gullhaven"], 1)
        assert merged["debates"] == before["saltmarsh"]["debates"] + before["gullhaven"]["debates"]
        run("members", "edit", "saltmarsh", "--remove-alias", "gullhaven")
        assert listed()["gullhaven"] == before["gullhaven"]
        assert "is new" in run("members", "edit", "saltmash").stdout

    @pytest.mark.parametrize(
        ("flags", "says"),
        [
            (["--role", "king"], "--role king: .*'government'"),
            (["--end", "31/01/2020"], "end"),
            (["--start", "2021-01-01", "--end", "2020-01-01"], "before the start"),
            (["--remove-alias", "x"], "no alias 'x'"),
        ],
    )
    def test_a_wrong_edit_is_refused(self, flags, says):
        with pytest.raises(StreamfilterError, match=says):
            run("members", "edit", "saltmarsh", *flags)

    @pytest.mark.parametrize("written", ["Saltmarsh", "saltmarsh.", "sáltmarsh", "\uff53altmarsh"])
    def test_an_id_that_only_looks_like_the_models_is_pointed_out_until_it_is_joined(self, written):
        Path("typed.csv").write_text(f"id,end\n{written},2020-01-31\n", encoding="utf-8")
        Path("speeches.jsonl").write_bytes(b"".join(speech.dump() + b"\n" for speech in parliament.speeches(12)))
        for command in (
            ("train", "speeches.jsonl", "--method", "rocchio", "--roster"),
            ("explain", "--mp", "saltmarsh", "--roster"),
            ("members", "import"),
        ):
            assert "count as different people" in run(*command, "typed.csv").stderr
        run("members", "edit", written, "--alias", "saltmarsh")
        assert "different people" not in run("members", "import", "typed.csv").stderr

    def test_a_blank_interest_is_not_kept(self):
        run("members", "edit", "saltmarsh", "--interest", " ")
        assert listed()["saltmarsh"]["interests"] == 0

    def test_an_export_carries_edits_and_erasures_to_train_and_imports_unchanged(self, store):
        run("members", "edit", "saltmarsh", "--alias", "gullhaven", "--role", "government:2019-01-01")
        run("members", "erase", "northgate", "--yes")
        Path("exported.jsonl").write_bytes(run("members", "export").stdout_bytes)
        assert "Added or changed: 0. Unchanged: 2." in run("members", "import", "exported.jsonl").stdout
        speeches = parliament.speeches(24)
        Path("speeches.jsonl").write_bytes(b"".join(speech.dump() + b"\n" for speech in speeches))
        run("train", "speeches.jsonl", "--method", "rocchio", "--roster", "exported.jsonl")
        members = {member.id: member for member in store.load().members}
        assert {speech.mp_id for speech in speeches if speech.role == "member"} - {*members} == {
            "gullhaven",
            "northgate",
        }
        assert members["saltmarsh"].government

    def test_erasing_a_mistyped_id_is_refused_and_bars_nothing(self):
        with pytest.raises(StreamfilterError, match=r"nobody was erased: did you mean saltmarsh\?"):
            run("members", "erase", "saltmash", "--yes")
        assert run("members", "export").stdout == ""
        assert [run("members", "erase", "saltmarsh", "--yes").stderr for _ in range(2)] == ["", ""]

    def test_without_a_terminal_erasing_needs_yes(self):
        with pytest.raises(StreamfilterError, match="give --yes"):
            run("members", "erase", "saltmarsh")
        assert listed()["saltmarsh"]["status"] == "unlisted"

    @pytest.mark.parametrize(("answer", "erased"), [(b"n\n", False), (b"y\n", True)])
    def test_on_a_terminal_erasing_asks(self, answer, erased):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        command = [sys.executable, "-m", "streamfilter", "members", "erase", "saltmarsh"]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        asked = subprocess.run(command, stdin=terminal, capture_output=True, text=True, env=environment).stdout
        os.close(keyboard), os.close(terminal)
        assert asked.startswith("Erase saltmarsh? This cannot be undone.")
        assert ("saltmarsh" not in listed()) == erased

    def test_erasure_reaches_the_same_id_in_every_unicode_form(self):
        composed, decomposed, mixed, unseen = (
            "hu\u1ebf-\u00e9",
            "hue\u0302\u0301-e\u0301",
            "hu\u00ea\u0301-\u00e9",
            "hu\u1ebf-e\u0301",
        )

        def publish(*ids):
            rows = [{"id": ascii(mp_id), "mp_id": mp_id, "text": "The harbour needs dredging."} for mp_id in ids]
            Path("speeches.jsonl").write_text("\n".join(map(json.dumps, rows)))
            return run("publish", "interventions", "speeches.jsonl").stdout

        publish(decomposed, mixed, "hue-e")
        run("members", "edit", composed)
        assert "Speeches deleted: 2." in run("members", "erase", composed, "--yes").stdout
        assert "Published 1 intervention" in publish(composed, decomposed, mixed, unseen, "hue-e")
        with pytest.raises(StreamfilterError, match="erased"):
            run("members", "edit", unseen)

    def test_a_roster_entry_holds_for_the_models_id_in_another_unicode_form(self):
        speeches = b"".join(speech.dump() + b"\n" for speech in parliament.speeches(24))
        Path("speeches.jsonl").write_bytes(speeches.replace(b"saltmarsh", "sa\u0301ltmarsh".encode()))
        run("train", "speeches.jsonl", "--method", "rocchio")
        assert "sa\u0301ltmarsh" in {one["subject"] for one in records("score", "documents.jsonl")}
        Path("left.csv").write_text("id,end\ns\u00e1ltmarsh,2020-01-31\n", encoding="utf-8")
        assert not [
            one for one in records("score", "documents.jsonl", "--roster", "left.csv") if "ltmarsh" in one["subject"]
        ]

    def test_erase_reaches_every_store_and_blocks_each_way_back(self, store, parliament_model):
        store.publish(parliament_model.without(["northgate"]))
        run("members", "edit", "seat-9", "--alias", "gullhaven")
        Path("speeches.jsonl").write_bytes(b"".join(speech.dump() + b"\n" for speech in parliament.speeches(12)))
        run("publish", "interventions", "speeches.jsonl")
        run("token", "--mp", "seat-9")
        spoken = sum(speech.mp_id == "gullhaven" for speech in parliament.speeches(12))

        assert f"Speeches deleted: {spoken}." in run("members", "erase", "gullhaven", "--yes").stdout
        assert spoken
        assert [b"gullhaven" in path.read_bytes() for path in Path("models").glob("*.bundle")] == [False, False]
        assert {"gullhaven", "seat-9"}.isdisjoint(listed())
        assert "gullhaven was erased" in run("members", "import", "roster.csv", status=3).stderr
        with pytest.raises(StreamfilterError, match="was erased"):
            run("members", "edit", "seat-9", "--name", "Back")
        with pytest.raises(StreamfilterError, match="erased"):
            run("token", "--mp", "seat-9")
        run("publish", "interventions", "speeches.jsonl")
        assert "Speeches deleted: 0." in run("members", "erase", "seat-9", "--yes").stdout


def test_a_mention_is_shown_until_it_is_switched_off():
    title = "Visit of the Member for Saltmarsh"
    Path("visit.jsonl").write_text(json.dumps({"id": "visit", "title": title}))
    assert "named: Member for Saltmarsh" in run("score", "visit.jsonl").stdout
    assert "Sent: it names the member." in run("explain", "--mp", "saltmarsh", "--text", title).stdout
    assert "Mentions: off" in run("members", "edit", "saltmarsh", "--no-mentions").stdout
    run("members", "edit", "saltmarsh", "--name", "Member for Saltmarsh")
    assert "mentions are switched off" in run("explain", "--mp", "saltmarsh", "--text", title).stdout


def test_explain_says_why_a_document_reaches_nobody():
    asked = "explain", "--mp", "saltmarsh", "--text", "Die Bundesregierung erhöht die Zuschüsse für ländliche Gebiete"
    assert "It reaches nobody: it is in a language that the model does not know." in run(*asked).stdout
    assert [(why["verdict"], why["reason"]) for why in records(*asked)] == [("unknown-language", "unknown-language")]
