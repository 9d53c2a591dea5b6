import json
import subprocess
import sys
import time
import uuid

import pytest
from pydantic import SecretStr

from streamfilter.bus import open_bus
from streamfilter.errors import BusError, RecordError, SettingsError
from streamfilter.ingest import ReadOptions, Report
from streamfilter.ingest.ledger import Ledger, open_ledger
from streamfilter.ingest.mail_senders import check_sender
from streamfilter.ingest.mailbox import Mailbox
from streamfilter.ingest.publisher import Publisher
from streamfilter.runtime import problems
from streamfilter.settings import load_settings
from tests.ingest.dovecot import PASSWORD, USER, running_dovecot
from tests.ingest.emails import mail
from tests.ingest.files import reasons


@pytest.fixture(scope="module")
def server(installed):
    with running_dovecot(installed("/usr/sbin/dovecot")) as dovecot:
        yield dovecot


@pytest.fixture
def settings(server, embedded_settings, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    with server.client() as client:
        client.create_folder(folder := f"Boletín {uuid.uuid4().hex}")
    account = {"imap_username": USER, "imap_password": SecretStr(PASSWORD), "imap_senders": ("@assembly.example",)}
    place = {"imap_host": "127.0.0.1", "imap_port": server.tls_port, "imap_folder": folder}
    return embedded_settings.model_copy(update=account | place)


@pytest.fixture
def send(server, settings):
    def append(*messages):
        with server.client() as client:
            for message in messages:
                client.append(settings.imap_folder, bytes(message))

    return append


@pytest.fixture
def embedded(settings):
    with open_bus(settings) as bus:
        yield bus


@pytest.fixture
def poll(settings, embedded):
    """Each poll starts afresh, as after a restart."""

    def once(report=None, encoding=None, **changes):
        with open_ledger(settings.data_dir / "ingest.sqlite") as ledger:
            options = ReadOptions(encoding=encoding)
            mailbox = Mailbox(settings.model_copy(update=changes), options, ledger, Publisher(embedded))
            return sum(mailbox.poll(report or Report()))

    return once


def published(bus, field="title"):
    with bus.reader(bus.topics.documents) as reader:
        return [json.loads(message.value)[field] for message in reader.drain()]


def test_each_message_is_taken_once_and_left_as_it_was(server, settings, send, poll, embedded):
    assert poll() == 0
    send(mail("Quay", "Shut.", [("costs.txt", b"Costs\nHigh.")]), mail("Tolls", "Up."))
    assert (poll(), poll()) == (3, 0)
    with server.client() as client:
        client.select_folder(settings.imap_folder)
        assert client.search("UNSEEN") == [1, 2]
        client.delete_messages([2])
        client.expunge()
    send(mail("Weirs", "Mended."))
    assert (poll(), poll()) == (1, 0)
    assert sorted(published(embedded)) == ["Costs", "Quay", "Tolls", "Weirs"]


def test_a_renumbered_folder_loses_and_repeats_nothing(server, settings, send, poll, embedded):
    old = [
        mail(f"Print {n}", None, [("bill.txt", f"Quay Bill\nThe quay is rebuilt in {n} years.".encode())])
        for n in (2, 3)
    ]
    send(*old)
    assert poll() == 2
    with server.client() as client:
        client.delete_folder(settings.imap_folder)
        client.create_folder(settings.imap_folder)
    send(mail("Tolls", "Up."), *reversed(old))
    assert poll() == 1
    assert [text[-8:] for text in published(embedded, "text") if "Quay" in text] == ["2 years.", "3 years."]


def test_only_listed_senders_are_read_and_a_sender_can_be_added_later(send, poll, embedded):
    forged = mail("Forged", "x", Authentication_Results="mx.example; spf=fail; dmarc=fail header.from=assembly.example")
    send(mail("Offer", "Buy.", sender="shop@other.example"), forged, mail("Quay", "Shut."))
    assert poll(report := Report()) == 1
    assert [problem.outcome for problem in report.problems] == ["skipped", "refused"]
    assert "'shop@other.example', is not in imap_senders" in reasons(report)
    assert poll(imap_senders=("@assembly.example", "shop@other.example")) == 1
    assert sorted(published(embedded)) == ["Offer", "Quay"]


@pytest.mark.parametrize(
    "header",
    [
        'From: "table@assembly.example" <shop@other.example>',
        "From: =?utf-8?q?=3Ctable=40assembly=2Eexample=3E?= <shop@other.example>",
        "From: table@assembly.example.other.example",
        "From: table@notassembly.example",
        "From: table@assembly.example, shop@other.example",
        "From: table@assembly.example\r\nFrom: shop@other.example",
        "From: table@assembly.example <shop@other.example>",
        "",
    ],
)
def test_a_sender_who_only_looks_listed_is_not(header):
    check_sender(b'From: "Office, Table" <TABLE@Assembly.example>\r\n', ("@assembly.example",))
    with pytest.raises(RecordError):
        check_sender(f"{header}\r\n".encode(), ("@assembly.example", "table@assembly.example"))


def test_a_refused_attachment_holds_nothing_up_and_is_read_once_the_settings_allow(send, poll, embedded):
    send(mail("Quay", "Shut.", [("a.txt", "Año\nx".encode("cp1252"))]), mail("Tolls", "Up."))
    assert (poll(report := Report()), report.refused, poll()) == (2, 1, 0)
    assert poll(encoding="cp1252") == 1
    assert len(published(embedded)) == 3


def test_a_message_that_the_bus_did_not_take_comes_again(send, poll, embedded, monkeypatch):
    def down(_):
        raise BusError("gone")

    send(mail("Quay", "Shut."))
    with monkeypatch.context() as patch:
        patch.setattr(embedded, "publish", down)
        with pytest.raises(BusError):
            poll()
    assert poll() == 1


def test_dying_between_the_bus_and_the_ledger_repeats_nothing(send, poll, embedded, monkeypatch):
    def die(*_):
        raise SystemExit

    send(mail("Quay", "Shut.", [("costs.txt", b"Costs\nHigh.")]))
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "put", die)
        with pytest.raises(SystemExit):
            poll()
    assert (poll(), sorted(published(embedded))) == (0, ["Costs", "Quay"])


def test_ways_to_connect_and_log_in(server, send, poll):
    send(mail("Quay", "Shut."))
    assert poll(imap_oauth_token_url=server.token_url, imap_oauth_client_id="a", imap_password=SecretStr("b")) == 1
    assert poll(imap_security="starttls", imap_port=server.port) == 0
    assert (
        poll(
            imap_security="none",
            imap_port=server.port,
            imap_username="plain",
            imap_password=SecretStr("secret"),
            imap_folder="INBOX",
        )
        == 0
    )


def test_failures_name_their_cause(server, poll, monkeypatch):
    with pytest.raises(RecordError, match="refused the login") as refusal:
        poll(imap_password=SecretStr("hush"))
    assert "hush" not in str(refusal.value)
    with pytest.raises(RecordError, match="doesn't exist"):
        poll(imap_folder="Other")
    monkeypatch.delenv("SSL_CERT_FILE")
    for changes in ({}, {"imap_security": "starttls", "imap_port": server.port}):
        with pytest.raises(RecordError, match="CERTIFICATE_VERIFY_FAILED"):
            poll(**changes)


def test_a_mailbox_needs_its_senders():
    with pytest.raises(SettingsError, match="imap_senders"):
        load_settings(imap_host="mail.example", imap_username="library")
    with pytest.raises(SettingsError, match=r"@example\.org"):
        load_settings(imap_senders=["example.org"])


def test_nothing_is_lost_or_repeated_when_the_service_and_the_server_restart(
    server, settings, send, embedded, monkeypatch
):
    def start():
        return subprocess.Popen([sys.executable, "-m", "streamfilter", "ingest", "--data-dir", settings.data_dir])

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert service.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.01)

    given = settings.model_dump(include={"imap_host", "imap_port", "imap_username", "imap_folder"})
    for name, value in (
        given | {"imap_password": PASSWORD, "imap_senders": "@assembly.example", "imap_interval": 0.1}
    ).items():
        monkeypatch.setenv(f"STREAMFILTER_{name.upper()}", str(value))
    subjects = [f"Paper {number}" for number in range(150)]
    send(*(mail(subject, "Text.") for subject in subjects[:100]))
    service = start()
    try:
        wait_until(lambda: published(embedded))
        server.stop()
        try:
            wait_until(lambda: "mailbox" in "".join(problems.recorded(settings, time.time())))
        finally:
            server.start()
        wait_until(lambda: len(published(embedded)) >= 60)
        service.kill()
        service.wait()
        send(*(mail(subject, "Text.") for subject in subjects[100:]))
        service = start()
        wait_until(lambda: len(published(embedded)) >= 150 and not problems.recorded(settings, time.time()))
    finally:
        service.kill()
        service.wait()
    assert sorted(published(embedded)) == sorted(subjects)
