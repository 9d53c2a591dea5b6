"""Each way to log in, and the documented ACLs, on a real broker."""

import base64
import json
import logging
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

import pytest
from pydantic import ValidationError

from streamfilter.bus import Outgoing, open_bus
from streamfilter.delivery.service import deliver
from streamfilter.demo import parliament
from streamfilter.documents.backfill import waiting
from streamfilter.errors import BusError, SettingsError
from streamfilter.events import Notification
from streamfilter.inbox.database import Database
from streamfilter.ingest.document_index import DocumentIndex
from streamfilter.model.store import ModelStore
from streamfilter.settings import Settings
from tests.broker.security import CERTIFICATE_USER, PASSWORD, SCRAM_USER, make_certificate
from tests.bus.helpers import read_all, send, values, work_off, worker_of
from tests.filter.harness import filtering, publish, read, settle
from tests.offices import in_background, items, until

pytestmark = pytest.mark.kafka
PAYLOADS = [b"small", bytes(range(256)) * 20_000]


def works(settings):
    with open_bus(settings) as bus, worker_of(bus) as worker:
        send(bus, bus.topics.documents, PAYLOADS)
        work_off(bus, worker)
        return values(read_all(bus, bus.topics.notifications)) == PAYLOADS


def refusal(settings):
    with pytest.raises(BusError) as refused, open_bus(settings.model_copy(update={"kafka_timeout": 2})):
        pass
    assert PASSWORD not in str(refused.value)
    return str(refused.value)


@pytest.mark.parametrize(("mechanism", "user"), [("SCRAM-SHA-512", SCRAM_USER), ("PLAIN", "streamfilter")])
def test_a_password_over_tls(secured, caplog, mechanism, user):
    caplog.set_level(logging.DEBUG)
    secured.allow_all(user)
    assert works(secured.login(user, kafka_sasl_mechanism=mechanism))
    assert "login was refused" in refusal(secured.login(user, kafka_sasl_mechanism=mechanism, kafka_password="wrong"))
    assert PASSWORD not in caplog.text


def test_a_broker_that_cannot_be_verified_is_refused(secured):
    assert "certificate is not trusted" in refusal(secured.login("streamfilter", kafka_ca_file=None))
    by_name = secured.broker.sasl_address.replace("127.0.0.1", "localhost")
    assert "mismatch" in refusal(secured.login("streamfilter", kafka=by_name))
    assert "TLS and SASL settings" in refusal(secured.login("streamfilter", kafka_tls=False))


def test_mutual_tls(secured, tmp_path):
    def client(key, certificate):
        return secured.settings(kafka=secured.broker.mutual_address, kafka_cert_file=certificate, kafka_key_file=key)

    secured.allow_all(CERTIFICATE_USER)
    assert works(client(secured.broker.file("client.key"), secured.broker.file("client.pem")))
    assert "TLS" in refusal(client(*make_certificate(tmp_path, "client")))


def token(subject, seconds):
    claims = [{"alg": "none"}, {"sub": subject, "iat": time.time() - 1, "exp": time.time() + seconds}]
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in claims)


@pytest.fixture
def issuer():
    """A token endpoint that knows one client. `lifetime` is its tokens', and `status` forces an answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.forms.append(parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            known = self.headers["Authorization"] == "Basic " + base64.b64encode(f"a%3Ab:{PASSWORD}".encode()).decode()
            self.send_response(server.status or (200 if known else 401))
            self.end_headers()
            answer = {"access_token": token("by-token", server.lifetime), "expires_in": server.lifetime}
            self.wfile.write(json.dumps(answer if known else {"error": "invalid_client"}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.forms, server.lifetime, server.status = [], 600, None
        server.url = f"http://127.0.0.1:{server.server_port}/token"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_oauth_by_client_credentials(secured, issuer, caplog):
    caplog.set_level(logging.DEBUG)
    secured.allow_all("by-token")
    oauth = {"kafka_sasl_mechanism": "OAUTHBEARER", "kafka_oauth_token_url": issuer.url, "kafka_oauth_scope": "kafka"}
    assert works(secured.login("a:b", **oauth, kafka_oauth_extensions={"logicalCluster": "lkc-1"}))
    assert issuer.forms == [{"grant_type": ["client_credentials"], "scope": ["kafka"]}], "one token serves them all"
    assert "the token endpoint answered 401. Check" in refusal(secured.login("stranger", **oauth))
    issuer.status = 503
    assert "the token endpoint answered 503" in refusal(secured.login("a:b", **oauth))
    assert PASSWORD not in caplog.text
    assert token("by-token", 0)[:20] not in caplog.text


def test_work_goes_on_past_the_expiry_of_a_token(secured, issuer):
    secured.allow_all("by-token")
    issuer.lifetime = 3
    with open_bus(secured.login("a:b", kafka_oauth_token_url=issuer.url)) as bus, worker_of(bus) as worker:
        for payload, pause in [(b"before", 3.2), (b"after", 0)]:
            send(bus, bus.topics.documents, [payload])
            work_off(bus, worker)
            time.sleep(pause)
        assert values(read_all(bus, bus.topics.notifications)) == [b"before", b"after"]
    assert len(issuer.forms) > 1


def test_oauth_with_a_token_file(secured, tmp_path):
    secured.allow_all("by-token")
    settings = secured.settings(kafka_oauth_token_file=tmp_path / "token")
    assert "cannot read kafka_oauth_token_file" in refusal(settings)
    (tmp_path / "token").write_text(token("by-token", -60))
    assert "the token was refused" in refusal(settings)
    (tmp_path / "token").write_text(token("by-token", 600) + "\n")
    assert works(settings)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"kafka_sasl_mechanism": "oauthbearer"}, "needs kafka_oauth_token_url or"),
        ({"kafka_oauth_token_url": "https://login.example/token"}, "needs kafka_username"),
        ({"kafka_oauth_token_url": "http://login.example/token"}, "https://"),
        ({"kafka_oauth_extensions": {"a": "b\x01auth=c"}}, "kafka_oauth_extensions"),
    ],
)
def test_unsafe_or_incomplete_oauth_settings_are_refused(settings, reason):
    with pytest.raises(ValidationError, match=reason):
        Settings(**settings)


def test_the_documented_acls_suffice_and_keep_offices_apart(secured, small_model):
    """The rights are those in docs/operations.md."""
    own = {"member_topic": "notifications.{mp_id}"}
    [fish] = parliament.documents(1)
    secured.allow_all("streamfilter")
    secured.allow("publisher", "WRITE", topics=["documents"])
    secured.allow("office", "READ", topics=["notifications.saltmarsh"])
    written = ["notifications", "routings", "dead-letters", "positions", "notifications.*"]
    secured.allow("filter", "READ", topics=["documents", "members", "withdrawals", *written], groups=["filter"])
    secured.allow("filter", "WRITE", topics=written, transactional_ids=["filter.*"])
    secured.allow("filter", "CREATE", topics=["notifications.*"])
    with open_bus(secured.login("streamfilter", **own)) as bus:
        with open_bus(secured.login("publisher")) as publisher:
            publish(publisher, [fish])
            with pytest.raises(BusError, match="ACLs"):
                read_all(publisher, bus.topics.documents)
        settings = secured.login("filter", **own)
        ModelStore(settings.models_location).publish(small_model)
        with filtering(settings) as service:
            settle(bus, service)
    with open_bus(secured.login("office", **own)) as office:
        [notification] = read(office, office.topics.notifications_for("saltmarsh"), Notification)
        assert (notification.subject, notification.data.document_id) == ("saltmarsh", fish.id)
        for topic in [*office.topics.fixed(), office.topics.notifications_for("gullhaven")]:
            with pytest.raises(BusError, match="ACLs"):
                read_all(office, topic)


def test_deliver_works_without_the_backfill_topic_and_loads_one_with_the_documented_acls(secured, small_model):
    """As after an upgrade where rights are granted topic by topic."""
    [fish] = parliament.documents(1)
    secured.allow_all("streamfilter")
    stored = ["documents", "notifications", "routings", "members", "withdrawals", "refusals", "dead-letters"]
    secured.allow("office", "READ", topics=stored)
    secured.allow("office", "DESCRIBE", groups=["filter"])
    everything, settings = secured.login("streamfilter"), secured.login("office")
    ModelStore(settings.models_location).publish(small_model)
    with open_bus(everything) as bus, Database(settings) as database, filtering(everything):
        publish(bus, [fish])
        bus.publish([Outgoing(bus.topics.backfill, "old", fish.model_copy(update={"id": "old"}).dump())])
        with in_background(deliver, settings):
            until(lambda: items(database, "saltmarsh"))
        with open_bus(settings) as limited:
            assert (waiting(limited), waiting(bus)) == (0, 1)
            known = DocumentIndex(limited).catch_up()
            assert (known.get(fish.id).title, list(known.by_id)) == (fish.title, [fish.id])
        secured.allow("office", "READ", topics=["backfill", "positions"], groups=["backfill"])
        written = ["documents", "dead-letters", "positions"]
        secured.allow("office", "WRITE", topics=written, transactional_ids=["backfill.*"])
        with in_background(deliver, settings):
            until(lambda: len(items(database, "saltmarsh")) == 2)


@pytest.mark.parametrize("setting", ["kafka_ca_file", "kafka_cert_file"])
def test_an_unreadable_certificate_is_named(tmp_path, setting):
    settings = Settings(kafka="127.0.0.1:1", **{setting: tmp_path / "missing.pem"})
    with pytest.raises(SettingsError, match=f"{setting}.*missing.pem"), open_bus(settings):
        pass
