import datetime as dt
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from streamfilter.delivery import subscriptions
from streamfilter.delivery.channels import Recipient
from streamfilter.delivery.channels.email import Email
from streamfilter.delivery.service import deliver
from streamfilter.errors import RecordError, SettingsError
from streamfilter.events import RosterEntry
from streamfilter.inbox import offices
from streamfilter.inbox.notifications import Item
from streamfilter.members import Directory
from streamfilter.settings import Settings, load_settings
from tests.offices import Site, event, in_background, items, parse_mail, until

DAY = 86_400
one_engine = pytest.mark.parametrize("office_settings", ["sqlite"], indirect=True)
TO = Recipient("a@example.org", "secret", "North", "daily", dt.datetime.now(dt.UTC))


@pytest.fixture
def post(post, mail_server):
    post.configure(smtp_host="127.0.0.1", smtp_port=mail_server.port, smtp_security="none")
    return post


def papers(count, start=0, **more):
    return [event("north", f"d{n}", f"Paper {n}", score=0.2 + n / 1000, **more) for n in range(start, start + count)]


def listed(message):
    return [int(number) for number in re.findall(r"Paper (\d+)", message.get_body(["plain"]).get_content())]


def test_each_address_gets_each_version_once_in_one_thread(post, mail_server):
    post.arrive(event(document_id="before the subscription"))
    for address in ("a@example.org", "b@example.org"):
        post.subscribe("email", address)
    for title in ("Draft", "Draft", "Final", "Draft"):
        post.arrive(event(title=title), event("south"))
        post.run()
    post.run(after=2 * DAY)

    assert len(mail_server.mail) == 4
    first, second = [message for message in mail_server.mail if message.recipients == ["a@example.org"]]
    assert (first["Subject"], second["Subject"]) == ("Draft", "Updated: Final")
    assert first["References"] == second["References"]
    assert first["Message-ID"] != second["Message-ID"]
    assert [part.get_content_type() for part in first.iter_parts()] == ["text/plain", "text/html"]
    assert (
        f"List-Unsubscribe: <https://alerts.example.org/unsubscribe/{post.state()[0].secret}>\r\n".encode() in first.raw
    )
    assert first["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"


def test_a_burst_and_a_backfill_wait_for_digests_and_nothing_is_dropped(post, mail_server):
    post.configure(emails_per_hour=3, digest_size=10)
    post.subscribe("email", "a@example.org")
    post.arrive(*papers(12, start=100, date=dt.date(2010, 1, 1)), *papers(8))
    post.run()
    assert [listed(message) for message in mail_server.mail] == [[7], [6], [5]]

    for _ in range(3):
        post.run(after=DAY)
    assert [listed(message) for message in mail_server.mail[3:]] == [
        [4, 3, 2, 1, 0, 111, 110, 109, 108, 107],
        [106, 105, 104, 103, 102, 101, 100],
    ]
    assert "7 more will follow" in mail_server.mail[3].get_body(["html"]).get_content()


def test_a_full_digest_names_every_document_and_is_small_enough_not_to_be_clipped(post, mail_server):
    post.subscribe("email", "a@example.org", schedule="daily")
    post.arrive(*papers(150, passage="The harbour needs dredging. " * 15))
    post.run(after=DAY)
    [digest] = mail_server.mail
    html = digest.get_body(["html"]).get_content()
    assert listed(digest) == [int(number) for number in re.findall(r"Paper (\d+)", html)] == list(range(149, -1, -1))
    assert len(html) < 75_000  # leaves room for titles of 150 characters


def test_a_weekly_digest_comes_at_the_offices_own_time(post, mail_server):
    post.now = dt.datetime.fromisoformat("2026-03-25T12:00Z").timestamp()
    post.subscribe("email", "a@example.org", schedule="weekly", hour=7, weekday=0)
    offices.save(post.database, ("north",), time_zone="Europe/Madrid")
    post.roster.directory = Directory([RosterEntry(id="north", name="Member for North")])
    post.arrive(*papers(2))
    post.run()
    post.now = dt.datetime.fromisoformat("2026-03-30T04:59:59Z").timestamp()
    post.run()
    assert mail_server.mail == []
    post.run(after=1)
    assert [m["Subject"] for m in mail_server.mail] == [
        "Weekly digest, 30 March 2026: 2 documents for Member for North"
    ]


def test_a_pause_ends_in_one_digest(post, mail_server):
    post.subscribe("email", "a@example.org")
    offices.save(post.database, ("north",), paused_until=post.now + 5 * DAY)
    post.arrive(*papers(3))
    post.run(after=4 * DAY)
    assert mail_server.mail == []
    post.run(after=DAY + 1)
    assert [listed(message) for message in mail_server.mail] == [[2, 1, 0]]


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_short_pause_ends_in_one_digest_too_and_then_mail_goes_at_once(post, mail_server, by_hand):
    post.subscribe("email", "a@example.org")
    offices.save(post.database, ("north",), paused_until=offices.FOR_EVER if by_hand else post.now + 600)
    post.arrive(*papers(12))
    post.run(after=601)
    if by_hand:
        offices.save(post.database, ("north",), paused_until=None)
    post.run(after=0 if by_hand else DAY)
    assert [listed(message) for message in mail_server.mail] == [list(range(11, -1, -1))]
    post.arrive(event(document_id="later", title="Later"))
    post.run()
    assert mail_server.mail[-1]["Subject"] == "Later"


def test_waiting_counts_notifications_wherever_they_wait_and_skip_drops_only_those(post, mail_server):
    address, mail_server.reply = post.subscribe("email", "a@example.org", schedule="daily"), "451 Try later"
    found, counts = papers(12), []
    post.arrive(*found[:4])
    post.run(after=DAY)  # these are now one message in the outbox
    counts.append(post.state().waiting)
    post.arrive(*found[4:7])
    post.run()  # these await the next digest
    counts.append(post.state().waiting)
    post.arrive(*found[7:9])  # these have not been planned, as in a pause
    assert [*counts, post.state().waiting] == [4, 7, 9]

    shown = max(item.change for item in items(post.database))
    post.arrive(*found[9:11])
    post.run()
    post.arrive(found[11])
    with post.database.writing() as connection:
        subscriptions.skip(connection, subscriptions.get(connection, id=address.id), ("north",), shown)
    assert post.state().waiting == 3
    mail_server.reply = "250 OK"
    post.run(after=DAY)
    assert [listed(message) for message in mail_server.mail] == [[11, 10, 9]]


def test_mail_that_the_server_refuses_is_kept_until_it_is_taken(post, mail_server):
    post.subscribe("email", "a@example.org")
    mail_server.reply = "451 Try later"
    post.arrive(*papers(1))
    post.run()
    assert (post.state()[0].last_error, post.state()[1]) == ("the mail server answered 451", 1)
    mail_server.reply = "250 OK"
    post.run(after=3)
    assert [listed(message) for message in mail_server.mail] == [[0]]
    assert (post.state()[0].last_error, post.state()[1]) == (None, 0)


def test_a_member_who_left_is_sent_nothing_more(post, mail_server):
    post.subscribe("email", "a@example.org", schedule="daily")
    post.arrive(*papers(1))
    post.roster.directory = Directory([RosterEntry(id="north", end="2020-01-01")])
    post.run(after=2 * DAY)
    assert mail_server.mail == []


def test_an_address_follows_its_member_to_a_new_id(post, mail_server):
    post.subscribe("email", "a@example.org", "old-id")
    post.roster.directory = Directory([RosterEntry(id="north", aliases=["old-id"])])
    post.arrive(*papers(1))
    post.run()
    assert [listed(message) for message in mail_server.mail] == [[0]]


@given(st.text(max_size=300))
@example("Hello\r\nBcc: thief@example.org")
@example("=?utf-8?q?x=0D=0ABcc:_thief@example.org?=")
@example("<script>alert(1)</script>\u2028Bcc: x")
def test_no_title_adds_a_header_or_markup(text):
    hostile = event(title=text, passage=text, terms=(text,), url=f"javascript:{text}")
    item = Item(1, 1, 1, dt.date.today(), 0.5, True, None, False, 0, hostile.id, hostile.dump())
    _, raw = Email(Settings()).alert(TO._replace(name=text), item)
    message = parse_mail(raw)
    usual = "From Subject To Date Message-ID Auto-Submitted List-Unsubscribe List-Unsubscribe-Post References"
    assert message.keys() == [*usual.split(), "MIME-Version", "Content-Type"]
    assert raw.isascii()
    html = message.get_body(["html"]).get_content()
    assert "<script" not in html
    assert 'href="javascript' not in html


@pytest.mark.parametrize(
    "text",
    ["", "a", "a@", "a b@c.org", "a@b.org\nBcc: c@d.org", "a@b.org, c@d.org", "=?x?q?y?=@b.org", "a@b\u200d.org"],
)
def test_what_is_not_one_address_is_refused(text):
    with pytest.raises(RecordError, match="not an email address"):
        Email(Settings()).check(text)


def test_an_address_is_tidied():
    assert Email(Settings()).check(" O'Hare+x@Cámara.Example ") == "O'Hare+x@xn--cmara-xqa.example"


@given(st.lists(st.text("aéñß教Ω?=_-", min_size=1, max_size=14), min_size=1, max_size=10).map(" ".join))
@example("Informe sobre régimen pública la económica situación jurídico")
@example("=?utf-8?q?x?= stays")
def test_a_subject_is_read_back_as_the_title(title):
    sent = event(title=title)
    item = Item(1, 1, 1, dt.date.today(), 0.5, True, None, False, 0, sent.id, sent.dump())
    raw = Email(Settings()).alert(TO, item).body
    assert parse_mail(raw)["Subject"] == title
    assert all(len(row) <= 78 for row in raw.partition(b"\r\n\r\n")[0].split(b"\r\n") if b"=?utf-8?" in row)


@one_engine
@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Library, House of Commons <alerts@example.org>", "Library, House of Commons"),
        ('"Library, \\"the\\" House" <alerts@example.org>', 'Library, "the" House'),
        ("Cámara: biblioteca; avisos (alertas) <alerts@example.org>", "Cámara: biblioteca; avisos (alertas)"),
        ("alerts@example.org (Library)", "Library"),
        ("<alerts@example.org>", ""),
    ],
)
def test_the_senders_name_may_hold_any_sign(post, mail_server, written, name):
    post.configure(mail_from=written)
    post.subscribe("email", "a@example.org")
    post.arrive(*papers(1))
    post.run()
    [message] = mail_server.mail
    assert [(one.display_name, one.addr_spec) for one in message["From"].addresses] == [(name, "alerts@example.org")]
    assert message.sender == "alerts@example.org"
    assert message["Message-ID"].endswith("@example.org>")


def test_a_sender_without_an_address_is_refused_at_the_start():
    with pytest.raises(SettingsError, match="write mail_from as"):
        load_settings(mail_from="alerts@example.org <Library>")


def test_international_domains_are_written_by_idna_2008(embedded_settings, mail_server):
    mail = {"smtp_host": "127.0.0.1", "smtp_port": mail_server.port, "smtp_security": "none"}
    settings = Settings(
        data_dir=embedded_settings.data_dir, mail_from="a@maße.example", public_url="https://straße.example", **mail
    )
    with Site(settings) as site, in_background(deliver, settings):
        wanted = {"channel": "email", "target": "b@Straße.example", "schedule": "immediate"}
        site.client.post("/v1/members/north/subscriptions", json=wanted, headers=site.bearer("north"))
        mail_server.confirm(site)
        site.store(event())
        [message] = until(lambda: mail_server.mail, 20)
    assert (message.sender, message.recipients) == ("a@xn--mae-6ka.example", ["b@xn--strae-oqa.example"])
    assert message["List-Unsubscribe"].startswith("<https://xn--strae-oqa.example/unsubscribe/")
