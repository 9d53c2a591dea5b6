"""SASL/SCRAM over TLS, with ACLs, on a real broker."""

import logging

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from streamfilter.bus import open_bus
from streamfilter.errors import BusError, SettingsError
from streamfilter.settings import Settings
from tests.broker.cluster import Cluster
from tests.bus.helpers import read_all, send, values, work_off, worker_of

pytestmark = pytest.mark.kafka
USER, PASSWORD = "clerk", "a-test-password"
OFFICE = "closed.notifications.saltmarsh"


def allow(kind, name, pattern, operation):
    return AclBinding(kind, name, pattern, f"User:{USER}", "*", operation, AclPermissionType.ALLOW)


def test_scram_over_tls(java, tmp_path, caplog):
    """One test, because it starts a broker of its own."""
    caplog.set_level(logging.DEBUG)
    with Cluster(tmp_path, login=(USER, PASSWORD)) as cluster:
        kinds = (ResourceType.TOPIC, ResourceType.GROUP, ResourceType.TRANSACTIONAL_ID)
        grants = [allow(kind, "streamfilter.", ResourcePatternType.PREFIXED, AclOperation.ALL) for kind in kinds]
        grants.append(allow(ResourceType.TOPIC, OFFICE, ResourcePatternType.LITERAL, AclOperation.READ))
        admin = AdminClient({"bootstrap.servers": cluster.address})
        for granted in admin.create_acls(grants).values():
            granted.result()
        with open_bus(Settings(kafka=cluster.address, topic_prefix="closed.")) as bus:
            send(bus, OFFICE, [b"for the office"])

        def secure(**changes):
            login = {"kafka_username": USER, "kafka_password": PASSWORD, "kafka_ca_file": cluster.ca_file}
            return open_bus(Settings(**{"kafka": cluster.secure_address, **login, **changes}))

        payloads = [b"small", bytes(range(256)) * 20_000]
        with secure() as bus, worker_of(bus) as worker:
            send(bus, bus.topics.documents, payloads)
            work_off(bus, worker)
            assert values(read_all(bus, bus.topics.notifications)) == payloads

        with secure(topic_prefix="closed.") as bus:
            assert values(read_all(bus, OFFICE)) == [b"for the office"]
            with pytest.raises(BusError, match="ACLs"):
                read_all(bus, bus.topics.notifications)

        for changes, reason in [
            ({"kafka_password": PASSWORD + "!"}, "login was refused"),
            ({"kafka_ca_file": None}, "certificate is not trusted"),
            ({"kafka": cluster.secure_address.replace("127.0.0.1", "localhost")}, "not trusted.*mismatch"),
            ({"kafka_tls": False}, "TLS and SASL settings"),
        ]:
            with pytest.raises(BusError, match=reason) as refusal, secure(**changes, kafka_timeout=2):
                pass
            assert PASSWORD not in str(refusal.value)
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize("setting", ["kafka_ca_file", "kafka_cert_file"])
def test_an_unreadable_certificate_is_named(tmp_path, setting):
    settings = Settings(kafka="127.0.0.1:1", **{setting: tmp_path / "missing.pem"})
    with pytest.raises(SettingsError, match=f"{setting}.*missing.pem"), open_bus(settings):
        pass
