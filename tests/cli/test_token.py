import re
import time

import pytest
from typer.testing import CliRunner

from streamfilter.bus import Outgoing, open_bus
from streamfilter.cli.main import app
from streamfilter.demo import parliament
from streamfilter.events import RosterEntry
from streamfilter.inbox import tokens
from streamfilter.inbox.database import Database
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from tests.offices import event, until


@pytest.fixture
def token(embedded_settings):
    return lambda *arguments: CliRunner().invoke(
        app, ["token", "--data-dir", str(embedded_settings.data_dir), *arguments]
    )


def test_it_prints_just_a_token_which_is_stored_hashed_and_can_be_revoked(token, embedded_settings):
    printed = token("--mp", "north", "--label", "Front desk").stdout
    assert re.fullmatch(r"sf_[0-9a-f]{12}_[0-9a-f]{48}\n", printed)
    _, token_id, secret = printed.strip().split("_")
    assert secret.encode() not in b"".join(path.read_bytes() for path in embedded_settings.data_dir.iterdir())
    assert re.search(f"{token_id} +member +north +Front desk", token("--list").stdout)
    with Database(embedded_settings) as database:
        assert tokens.check(database, printed.strip()).mp_id == "north"
        assert token("--revoke", token_id).exit_code == 0
        assert tokens.check(database, printed.strip()) is None
    assert "no such token" in str(token("--revoke", token_id).exception)


def test_revoking_all_needs_a_member_or_a_role(token):
    for arguments in (["--mp", "north"], ["--mp", "north"], ["--role", "ingest"]):
        token(*arguments)
    assert "either --mp ID or --role" in str(token("--revoke", "all").exception)
    assert "Revoked 2 tokens" in token("--revoke", "all", "--mp", "north").stderr
    assert "ingest" in token("--list").stdout


def test_a_link_names_the_port_that_is_served(token, site):
    until(lambda: not site.state.service.why_not_ready())
    assert token("--mp", "north", "--link").stdout.startswith(f"{site.url}/sign-in?token=once_")
    assert token("--mp", "north", "--link", "--port", "8123").stdout.startswith("http://127.0.0.1:8123/sign-in?")


def test_a_token_expires_with_its_sessions(token, embedded_settings, monkeypatch):
    secret = token("--mp", "north", "--days", "1").stdout.strip()
    with Database(embedded_settings) as database:
        session = tokens.open_session(database, tokens.check(database, secret), 30)
        assert tokens.check_session(database, session)
        tomorrow = time.time() + 86_401
        monkeypatch.setattr(time, "time", lambda: tomorrow)
        assert (tokens.check(database, secret), tokens.check_session(database, session)) == (None, None)


@pytest.mark.parametrize("entry", [RosterEntry(id="north", erased=True), RosterEntry(id="north", end="2020-01-01")])
def test_no_token_for_one_who_was_erased_or_left(token, embedded_settings, entry):
    with open_bus(embedded_settings) as bus:
        bus.publish([member_message(bus.topics.members, entry)])
    result = token("--mp", "north")
    assert (result.stdout, str(result.exception)) == ("", "the roster says that north has left or was erased")


@pytest.mark.parametrize("source", ["model", "roster", "speeches"])
def test_where_members_are_known_a_mistyped_id_gets_no_token(token, site, small_model, source):
    if source == "model":
        ModelStore(site.settings.models_location).publish(small_model)
    elif source == "roster":
        site.enrol(RosterEntry(id="saltmarsh"))
    else:
        site.bus.publish(Outgoing(site.bus.topics.interventions, s.id, s.dump()) for s in parliament.speeches(12))
    assert "no member 'saltmash': did you mean saltmarsh?" in str(token("--mp", "saltmash").exception)
    answer = site.client.post("/v1/tokens", json={"mp_id": "SALTMARSH"}, headers=site.bearer(role="operator"))
    assert (answer.status_code, "did you mean saltmarsh?" in answer.text) == (422, True)
    site.store(event("notified"))
    assert [token("--mp", mp_id).exit_code for mp_id in ("saltmarsh", "notified")] == [0, 0]
    assert len(tokens.grants(site.database, role="member")) == 2


def test_revoking_all_of_a_members_tokens_reaches_those_under_an_alias(token, site):
    for mp_id in ("north", "north-2019", "south"):
        token("--mp", mp_id)
    site.enrol(RosterEntry(id="north", aliases=["north-2019"]))
    assert "north-2019" in token("--list", "--mp", "north").stdout
    token("--revoke", "all", "--mp", "north")
    assert [grant.mp_id for grant in tokens.grants(site.database)] == ["south"]
