"""A page or an action on one thing does no more work in a large house. Work is counted, never timed."""

import threading

import pytest
import sqlalchemy as sa

from streamfilter.events import Document, Preferences, RosterEntry
from streamfilter.inbox import drafts, invitations, staff
from streamfilter.members import member_message
from streamfilter.model.store import ModelStore
from streamfilter.routing import standing
from streamfilter.routing.audience import Audience
from tests.offices import Site, until


@pytest.fixture
def site(embedded_settings, small_model):
    ModelStore(embedded_settings.models_location).publish(small_model)
    with Site(embedded_settings.model_copy(update={"smtp_host": "127.0.0.1"})) as running:
        until(lambda: running.state.watcher.model)
        yield running


def seat(site, numbers):
    entries = [RosterEntry(id=f"seat-{n}", name=f"Seat {n}", emails=[f"office@seat-{n}.example"]) for n in numbers]
    site.bus.publish(member_message(site.bus.topics.members, entry) for entry in entries)
    site.enrol(entries[-1])


def calls_of(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def statements(site, work):
    """How many the work sends to the database."""
    sent = []

    def note(*_):
        sent.append(threading.current_thread())

    sa.event.listen(site.database.engine, "before_cursor_execute", note)
    work()
    return sent.count(threading.current_thread())


def test_signing_in_asks_about_one_office_although_all_addresses_start_alike(site):
    def sign_in(n):
        with site.database.writing() as connection:
            assert staff.recognise(connection, site.state.directory, f"office@seat-{n}.example")

    seat(site, range(2))
    few = statements(site, lambda: sign_in(0))
    seat(site, range(2, 40))
    assert statements(site, lambda: sign_in(1)) == few > 0


def test_inviting_many_takes_no_more_statements_than_inviting_two(site):
    def invite():
        invited.append(invitations.invite_roster(site.database, site.state.directory))

    invited = []
    seat(site, range(2))
    few = statements(site, invite)
    seat(site, range(2, 40))
    assert (statements(site, invite), invited) == (few, [2, 38])


def test_the_preferences_page_prepares_no_other_offices_rules(site, monkeypatch):
    seat(site, range(2))
    prepared = calls_of(monkeypatch, Audience, "__init__")
    assert site.client.get("/preferences", headers=site.bearer("seat-0")).status_code == 200
    assert not prepared


def test_the_desks_pages_go_through_the_roster_again_only_once_it_has_changed(site, monkeypatch):
    seat(site, range(3))
    desk, draft = site.bearer(role="desk"), drafts.add(site.database, Document(id="d", text="A question to Seat 3"))

    def visit():
        paths = "/desk/queue", "/desk/audit", f"/desk/drafts/{draft}", "/desk/roster"
        return [site.client.get(path, headers=desk).raise_for_status().text for path in paths][-1]

    assert "Seat 3" not in visit()
    prepared, looked_at = calls_of(monkeypatch, Audience, "__init__"), calls_of(monkeypatch, standing, "_standing")
    visit()
    assert (prepared, looked_at) == ([], [])
    seat(site, [3])
    assert ("Seat 3" in visit(), len(prepared)) == (True, 1)


def test_saving_preferences_does_not_work_the_aliases_out_again(site):
    site.enrol(RosterEntry(id="north", aliases=["old-north"]))
    before = site.state.directory
    site.bus.publish([member_message(site.bus.topics.members, Preferences(mp_id="old-north", volume=1))])
    until(lambda: site.state.directory.preferences_of("north").volume == 1)
    assert (site.state.directory._canonical is before._canonical, before.preferences) == (True, {})
