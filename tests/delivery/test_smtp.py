"""What each answer of a real mail server leads to, and the ways of logging in to one."""

import base64
import json
import re
import ssl
from contextlib import contextmanager
from urllib.parse import parse_qs

import aiosmtpd.smtp
import pytest
from aiosmtpd.smtp import AuthResult
from pydantic import SecretStr

from streamfilter.delivery import smtp, subscriptions
from streamfilter.errors import SettingsError
from streamfilter.settings import load_settings
from tests.offices import MailServer, certificate, event

pytestmark = pytest.mark.parametrize("office_settings", ["sqlite"], indirect=True)
DAY = 86_400


@pytest.fixture
def post(post, mail_server):
    post.configure(smtp_host="127.0.0.1", smtp_port=mail_server.port, smtp_security="none")
    post.subscribe("email", "a@example.org")
    return post


@pytest.fixture
def encrypted(post, tmp_path, monkeypatch):
    """Starts a server that wants TLS and a login, with a certificate that is trusted."""
    context, trusted = certificate(tmp_path, "IP:127.0.0.1")
    monkeypatch.setattr(smtp, "_trust", lambda: ssl.create_default_context(cafile=trusted))

    @contextmanager
    def start(security="starttls", kind=MailServer, **options):
        if security == "tls":
            server = kind(ssl_context=context, auth_require_tls=False, **options)
        else:
            server = kind(tls_context=context, require_starttls=True, auth_required=True, **options)
        post.configure(smtp_port=server.port, smtp_security=security, smtp_username="alerts@example.org")
        server.start()
        yield server
        server.stop()

    return start


def paper(title):
    return event(document_id=title, title=title)


def subjects(server):
    return [message["Subject"] for message in server.mail]


def resume(post):
    with post.database.writing() as connection:
        subscriptions.resume(connection, subscriptions.get(connection, id=1), ("north",))


def test_a_slow_answer_to_the_final_dot_is_waited_for(post, mail_server, monkeypatch):
    monkeypatch.setattr(smtp, "_REPLY_SECONDS", 1)
    mail_server.delay = 1.5
    post.arrive(paper("One"))
    post.run()
    post.run(after=60)
    assert (subjects(mail_server), post.state()[1]) == (["One"], 0)


@pytest.mark.parametrize(
    ("at", "reply", "codes"),
    [
        ("RCPT", "550 No such user", "550"),
        ("RCPT", "550 5.1.1 User unknown in relay recipient table", "550 5.1.1"),
        ("RCPT", "550 5.4.1 Recipient address rejected: Access denied", "550 5.4.1"),
        ("DATA", "550 5.1.10 Recipient not found", "550 5.1.10"),
    ],
)
def test_an_address_that_does_not_exist_is_stopped_and_loses_nothing(post, mail_server, at, reply, codes):
    mail_server.refusals, mail_server.reply = ({"a@example.org": reply} if at == "RCPT" else {}), reply
    post.arrive(paper("One"))
    for seconds in (0, 60, DAY):
        post.run(after=seconds)
    address = post.state()[0]
    assert (mail_server.attempts, address.stopped) == (1, "gone")
    assert address.last_error == f"the mail server refused the address ({codes})"

    mail_server.refusals, mail_server.reply = {}, "250 OK"
    post.arrive(paper("Two"))
    resume(post)
    post.run()
    assert sorted(subjects(mail_server)) == ["One", "Two"]


@pytest.mark.parametrize(
    ("address", "reply"),
    [
        ("streamfilter@localhost", "550 Sender not allowed"),
        ("a@example.org", "554 5.7.1 Relay access denied"),
        ("a@example.org", "550 relay not permitted"),
        ("a@example.org", "530 Log in first"),
        ("a@example.org", "550 5.1.0 Sender address rejected"),
        ("a@example.org", "552 5.2.2 Mailbox full"),
        ("a@example.org", "450 4.1.1 Greylisted"),
    ],
)
def test_a_refusal_that_is_not_the_addresss_fault_stops_nothing(post, mail_server, address, reply):
    mail_server.refusals[address] = reply
    post.arrive(paper("One"))
    post.run()
    assert reply[:3] in post.state()[0].last_error
    mail_server.refusals.clear()
    post.run(after=3)
    assert subjects(mail_server) == ["One"]


@pytest.mark.parametrize("reply", ["554 5.7.1 Spam", "451 4.3.0 The scanner failed"])
def test_one_message_that_is_not_taken_holds_up_no_other(post, mail_server, reply):
    mail_server.replies["Poison"] = reply
    for title in ("Poison", "One", "Two"):
        post.arrive(paper(title))
        post.run()
        post.run(after=60)
    assert subjects(mail_server) == ["One", "Two"]
    assert (mail_server.attempts == 3) == reply.startswith("5")
    mail_server.replies.clear()
    resume(post)
    post.run(after=60)
    assert subjects(mail_server)[2:] == ["Poison"]


def test_an_address_for_which_every_message_is_refused_is_stopped(post, mail_server):
    post.configure(emails_per_hour=20)
    mail_server.reply = "554 No"
    post.arrive(*(paper(str(number)) for number in range(12)))
    post.run()
    assert (mail_server.attempts, post.state()[0].stopped) == (10, "gone")


def test_within_a_minute_of_the_servers_return_at_once_mail_goes_at_once(post, mail_server):
    mail_server.reply = "451 Try later"
    for title in "abcdefg":
        post.arrive(paper(title))
        post.run(after=300)
    mail_server.reply = "250 OK"
    post.run(after=60)
    assert sorted(subjects(mail_server)) == list("abcdefg")


def test_a_long_outage_piles_up_few_messages_and_loses_no_document(post, mail_server):
    post.configure(emails_per_hour=3)
    mail_server.reply = "451 Try later"
    for number in range(12):
        post.arrive(paper(f"Paper {number}"))
        post.run(after=DAY / 4)
    mail_server.reply = "250 OK"
    for seconds in (60, DAY):
        post.run(after=seconds)
    texts = "".join(message.get_body(["plain"]).get_content() for message in mail_server.mail)
    assert sorted(map(int, re.findall(r"Paper (\d+)", texts))) == list(range(12))
    assert len(mail_server.mail) <= 8


@pytest.mark.parametrize(
    ("security", "password"), [("starttls", "secret"), ("starttls", "contraseña"), ("tls", "secret")]
)
def test_it_logs_in_over_tls(post, encrypted, security, password):
    def authenticate(server, session, envelope, mechanism, login):
        return AuthResult(success=login == (b"alerts@example.org", password.encode()), handled=False)

    with encrypted(security, authenticator=authenticate) as server:
        post.configure(smtp_password=SecretStr("wrong"))
        post.arrive(paper("One"))
        post.run()
        assert "refused smtp_username and smtp_password" in post.state()[0].last_error
        post.configure(smtp_password=SecretStr(password))
        post.run(after=3)
    assert subjects(server) == ["One"]


def test_no_password_goes_to_an_untrusted_or_unencrypted_server(post, encrypted, mail_server, monkeypatch):
    logins = []
    with encrypted(authenticator=lambda *login: logins.append(login)):
        monkeypatch.setattr(smtp, "_trust", ssl.create_default_context)
        post.configure(smtp_password=SecretStr("secret"))
        post.arrive(paper("One"))
        post.run()
    assert ("CERTIFICATE_VERIFY_FAILED" in post.state()[0].last_error, logins) == (True, [])
    post.configure(smtp_port=mail_server.port)
    post.run(after=3)
    assert ("lacks the encryption" in post.state()[0].last_error, mail_server.attempts) == (True, 0)


def test_xoauth2_keeps_its_token_until_the_server_refuses_it(post, encrypted, endpoint, monkeypatch):
    monkeypatch.setattr(aiosmtpd.smtp.SMTP, "line_length_limit", 12_288)  # RFC 4954
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    valid = ["1" * 1500]

    class Exchange(MailServer):
        async def auth_XOAUTH2(self, server, arguments):
            expected = f"user=alerts@example.org\1auth=Bearer {valid[0]}\1\1".encode()
            return AuthResult(success=await server.challenge_auth("") == expected, handled=False)

    oauth = {"smtp_oauth_token_url": endpoint.url, "smtp_oauth_client_id": "app", "smtp_password": SecretStr("s~3+")}
    with encrypted(kind=Exchange) as server:
        post.configure(**oauth)
        sender = post.sender()

        def send(*titles):
            post.arrive(*map(paper, titles)) if titles else None
            post.run(after=60, sender=sender)
            return post.state()[0].last_error

        endpoint.answer = lambda body: (401, {})
        assert send("One", "Two") == "there is no token for the mail server: the token endpoint answered 401"
        endpoint.answer = lambda body: (200, {}, json.dumps({"access_token": valid[0], "expires_in": 3599}).encode())
        assert (send(), len(endpoint.requests)) == (None, 2)
        valid[0] = "2"
        assert "535" in send("Three")
        assert send() is None
    assert sorted(subjects(server)) == ["One", "Three", "Two"]
    headers, form = endpoint.requests[-1]
    assert base64.b64decode(headers["Authorization"].removeprefix("Basic ")) == b"app:s~3%2B"
    assert parse_qs(form.decode()) == {
        "grant_type": ["client_credentials"],
        "scope": ["https://outlook.office365.com/.default"],
    }


def test_oauth_settings_must_be_whole_and_encrypted(office_settings):
    for url, reason in [
        ("https://login.example/token", "needs smtp_oauth_client_id"),
        ("http://login.example/", "https://HOST"),
    ]:
        with pytest.raises(SettingsError, match=reason):
            load_settings(smtp_oauth_token_url=url)
