import time
from concurrent.futures import ThreadPoolExecutor

from streamfilter.events import RosterEntry
from streamfilter.inbox import audit
from streamfilter.ops.deliveries import delivery_problems
from tests.offices import hidden, link_in

OFFICE = "office@north.example"


def ask(site, email, **more):
    return site.client.post("/sign-in/email", data={"email": email} | more)


def test_a_mailed_link_outlives_a_scanner_works_once_and_leads_to_the_page_asked_for(mailing_on_each_database):
    site = mailing_on_each_database
    ask(site, " OFFICE@north.example ", back="/delivery")
    [message] = site.mailed()
    assert (message.recipients, link_in(message) in message.get_body(["html"]).get_content()) == ([OFFICE], True)
    scanned = site.client.get(link_in(message), headers={"Sec-Fetch-Site": "none", "Sec-Fetch-User": "?1"})
    assert ("Member for North" in scanned.text, bool(site.client.cookies)) == (True, False)
    form = hidden(scanned.text, "/sign-in")
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda client: client.post("/sign-in", data=form), [site.new_client() for _ in range(4)])
    assert sorted(answer.headers.get("location", "") for answer in answers) == ["", "", "", "/delivery"]
    [entry] = audit.entries(site.database)
    assert (entry.action, entry.mp_id, entry.actor.split()[0]) == ("sign-in", "north", OFFICE)


def test_a_link_expires_is_stored_only_as_a_hash_and_is_no_bearer_token(mailing, monkeypatch):
    ask(mailing, OFFICE)
    secret = link_in(*mailing.mailed()).partition("token=")[2]
    assert not any(secret.encode() in path.read_bytes() for path in mailing.settings.data_dir.glob("inbox.db*"))
    assert mailing.client.get("/", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    later = time.time() + 1801
    monkeypatch.setattr(time, "time", lambda: later)
    assert mailing.client.post("/sign-in", data={"token": secret}).status_code == 401


def test_known_and_unknown_addresses_get_the_same_answers_up_to_and_past_the_limit(mailing):
    mailing.enrol(RosterEntry(id="south", emails=["left@south.example"], end="2020-01-01"))
    known, *others = (
        [(answer.status_code, answer.text) for answer in (ask(mailing, email) for _ in range(6))]
        for email in (OFFICE, "stranger@north.example", "left@south.example")
    )
    assert ([status for status, _ in known], others) == ([303] * 5 + [429], [known, known])
    assert [message.recipients for message in mailing.mailed()] == [[OFFICE]]


def test_one_clients_failures_are_limited_and_lock_nobody_out(mailing):
    statuses = (mailing.client.post("/sign-in", data={"token": "wrong"}).status_code for _ in range(600))
    assert 429 in statuses
    assert mailing.client.post("/sign-in", data={"token": mailing.token("north")}).status_code == 303


def test_a_link_waits_out_a_mail_server_that_is_busy(mailing, mail_server):
    def problems():
        return " ".join(delivery_problems(mailing.database, mailing.settings, mailing.state.directory, time.time()))

    ask(mailing, OFFICE)
    mail_server.reply = "451 Try later"
    assert [mailing.mailed(after) for after in (0, 60, 120)] == [[]] * 3
    assert "not getting out (1)" in problems()
    mail_server.reply = "250 OK"
    assert mailing.follow(link_in(*mailing.mailed(after=180)))[0].get("/").status_code == 200
    assert problems() == ""


def test_an_operators_link_works_once_and_a_preview_does_not_use_it_up(site):
    issued = site.client.post("/v1/tokens", json={"mp_id": "north"}, headers=site.bearer(role="operator")).json()
    assert (site.client.get(issued["link"]).status_code, bool(site.client.cookies)) == (200, False)
    typed = {"Sec-Fetch-Site": "none", "Sec-Fetch-User": "?1"}
    assert [site.new_client().get(issued["link"], headers=typed).status_code for _ in range(2)] == [303, 401]
    assert site.client.get("/", headers={"Authorization": f"Bearer {issued['token']}"}).status_code == 200
