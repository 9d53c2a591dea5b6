import sqlite3
from contextlib import closing

import sqlalchemy as sa

from streamfilter.delivery import subscriptions
from streamfilter.delivery.planner import Planner
from streamfilter.events import RosterEntry
from streamfilter.inbox import offices, staff, tables, tokens
from tests.offices import Site, event, hidden, link_in
from tests.web.test_settings_pages import secret_in

OFFICE, INTERN = "office@north.example", "intern@north.example"


def new_feed(client, form):
    return secret_in(client.post("/delivery/feed", data=form | {"wanted": "true"}, follow_redirects=True).text)


def targets(site):
    return {one.target: one.stopped for one, *_ in subscriptions.of(site.database, ("north",))}


def remove(site, client, form, email):
    with site.database.reading() as connection:
        [person] = [one for one in staff.of_office(connection, ("north",)) if one.email == email]
    return client.post(f"/staff/{person.token_id}/remove", data=form)


def test_removing_a_person_ends_their_sessions_feed_and_mail_and_nobody_elses(mailing_on_each_database):
    site = mailing_on_each_database
    head, form = site.enter(OFFICE)
    head.post("/staff", data=form | {"email": INTERN})
    [invitation] = site.mailed()
    assert (invitation.recipients, "Member for North" in invitation["Subject"]) == ([INTERN], True)
    intern, own = site.follow(link_in(invitation))
    feeds = new_feed(head, form), new_feed(intern, own)
    intern.post("/delivery/email", data=own | {"target": f"{INTERN} {OFFICE} home@intern.example"})
    assert targets(site) == {INTERN: None, OFFICE: None, "home@intern.example": "unconfirmed"}
    assert "Mail to home@intern.example stops" in head.get("/staff").text
    site.client.post("/sign-in/email", data={"email": INTERN})
    [unused] = [link_in(message) for message in site.mailed() if message.recipients == [INTERN]]

    remove(site, head, form, INTERN)
    assert [client.get("/").status_code for client in (head, intern)] == [200, 401]
    assert [site.client.get(address).status_code for address in (*feeds, unused)] == [200, 401, 401]
    assert targets(site) == {OFFICE: None}
    assert "nobody else could open" in remove(site, head, form, OFFICE).text.lower()


def test_the_roster_does_not_let_a_removed_person_back_in_but_the_office_can(mailing):
    client, form = mailing.signed_in("north")
    assert OFFICE in client.get("/staff").text
    remove(mailing, client, form, OFFICE)
    mailing.client.post("/sign-in/email", data={"email": OFFICE})
    assert mailing.client.post("/v1/invitations", headers=mailing.bearer(role="desk")).json() == {"queued": 0}
    assert mailing.mailed() == []
    client.post("/staff", data=form | {"email": OFFICE})
    assert mailing.enter(OFFICE)[0].get("/").status_code == 200


def test_one_whom_the_roster_drops_is_held_until_it_takes_them_back(mailing):
    client, form = mailing.enter(OFFICE)
    feed = new_feed(client, form)
    client.post("/delivery/email", data=form | {"target": OFFICE})
    for emails, status in [([], 401), ([OFFICE], 200)]:
        mailing.enrol(RosterEntry(id="north", emails=emails))
        staff.follow_roster(mailing.database, mailing.state.directory)
        assert {client.get(path).status_code for path in ("/", feed)} == {status}
        assert bool(Planner(mailing.database, mailing.settings).due(mailing.state.directory, 2e9)) == bool(emails)


def test_one_person_serves_two_members_and_no_form_crosses_over(mailing):
    mailing.enrol(RosterEntry(id="south", name="Member for South", emails=[OFFICE]))
    titles = "Northern", "Southern"
    mailing.store(event(title=titles[0]), event("south", title=titles[1]))
    client, form = mailing.enter(OFFICE)
    first = client.get("/").text
    other = first.partition('name="office" value="')[2][:12]
    second = client.post("/office", data=form | {"office": other}, follow_redirects=True).text
    assert {("Northern" in page, "Southern" in page) for page in (first, second)} == {(True, False), (False, True)}
    assert client.post("/preferences", data=form | {"volume": "1"}).status_code == 403

    assert all(title in client.get(f"/items/{n}", follow_redirects=True).text for n, title in enumerate(titles, 1))
    stranger, own = mailing.signed_in("north")
    assert stranger.post("/office", data=own | {"office": other}).status_code == 404
    east = mailing.bearer("east")
    assert mailing.client.delete(f"/v1/members/east/staff/{other}", headers=east).status_code == 404


def test_a_new_address_gets_nothing_until_its_owner_confirms(mailing):
    client, form = mailing.signed_in("north")
    client.post("/delivery/email", data=form | {"target": "a@example.org", "schedule": "immediate"})
    resume = form | {"operation": "resume"}
    assert [client.post("/delivery/subscriptions/1", data=resume).status_code for _ in range(5)] == [303] * 4 + [429]
    [message] = mailing.mailed()
    mailing.store(event())
    assert "Confirm the address" in mailing.client.get(link_in(message)).text
    assert mailing.client.post("/sign-in", data={"token": link_in(message).rpartition("/")[2]}).status_code == 401
    assert Planner(mailing.database, mailing.settings).due(mailing.state.directory, 2e9) == []
    assert targets(mailing) == {"a@example.org": "unconfirmed"}
    assert "Confirmed" in mailing.client.post(link_in(message)).text
    assert targets(mailing) == {"a@example.org": None}


def test_the_office_sees_an_invitation_or_a_confirmation_that_was_refused(mailing, mail_server):
    mail_server.refusals[INTERN] = "550 5.1.1 No such user"
    client, form = mailing.signed_in("north")
    client.post("/staff", data=form | {"email": INTERN})
    client.post("/delivery/email", data=form | {"target": INTERN})
    assert (mailing.mailed(), mailing.mailed(after=3600), mail_server.attempts) == ([], [], 2)
    assert all("refused the address (550 5.1.1)" in client.get(path).text for path in ("/staff", "/delivery"))


def test_a_revoked_tokens_feed_ends_and_its_offices_mail_goes_on(mailing):
    leaver, stayer = mailing.token("north"), mailing.token("north")
    feeds = [
        mailing.client.post("/v1/members/north/feed", headers={"Authorization": f"Bearer {token}"}).json()["url"]
        for token in (leaver, stayer)
    ]
    unowned, wanted = f"/feed/{mailing.token('north', 'feed')}", {"channel": "email", "target": "a@example.org"}
    mailing.client.post("/v1/members/north/subscriptions", json=wanted, headers={"Authorization": f"Bearer {leaver}"})
    tokens.revoke(mailing.database, id=tokens.id_of(leaver))
    assert [mailing.client.get(feed).status_code for feed in (*feeds, unowned)] == [401, 200, 401]
    assert list(targets(mailing)) == ["a@example.org"]


def test_erasing_a_member_leaves_no_address_but_of_those_who_serve_another(mailing_on_each_database):
    site = mailing_on_each_database
    site.enrol(RosterEntry(id="south", emails=[INTERN]))
    client, form = site.enter(OFFICE)
    client.post("/staff", data=form | {"email": INTERN})
    client.post("/delivery/email", data=form | {"target": "home@example.org"})
    site.enter(INTERN)
    site.client.post("/sign-in/email", data={"email": OFFICE})
    offices.erase(site.database, "north")
    with site.database.reading() as connection:
        rows = {table.name: connection.execute(sa.select(table)).all() for table in tables.metadata.tables.values()}
    del rows["erased"]
    assert [word for word in (OFFICE, "home@", "'north'", "North", INTERN) if word in repr(rows)] == [INTERN]


def test_a_backup_of_the_database_keeps_people_their_sessions_and_their_links(mailing, tmp_path):
    client, form = mailing.enter(OFFICE)
    client.post("/staff", data=form | {"email": INTERN})
    invitation = link_in(*mailing.mailed()).removeprefix(mailing.url)
    (folder := tmp_path / "restored").mkdir()
    with closing(sqlite3.connect(folder / "inbox.db")) as copy, mailing.database.reading() as connection:
        connection.connection.driver_connection.backup(copy)
    with Site(mailing.settings.model_copy(update={"data_dir": folder})) as restored:
        restored.enrol(mailing.state.directory.entry("north"))
        cookie = {"Cookie": f"streamfilter={client.cookies['streamfilter']}"}
        assert INTERN in restored.client.get("/staff", headers=cookie).text
        assert restored.client.post(
            "/sign-in", data=hidden(restored.client.get(invitation).text, "/sign-in")
        ).is_redirect
