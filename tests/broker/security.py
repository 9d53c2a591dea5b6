"""What makes a test broker like a managed one: TLS, four ways to log in, ACLs, and a policy on topic settings."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.broker.jars import classpath

PASSWORD = "a-test-password"
SCRAM_USER = "clerk"
PLAIN_USERS = ("streamfilter", "filter", "publisher", "office", "throttled", "large", "slow-reader")
CERTIFICATE_USER = "CN=client"
_MODULE = "org.apache.kafka.common.security.{}LoginModule required {};"


class Secured(NamedTuple):
    """Where a secured broker listens. Its users may do nothing until ACLs are added, through `address`."""

    address: str
    sasl_address: str
    mutual_address: str
    folder: str
    """Holds broker.pem, and client.pem with its key client.key."""

    def file(self, name):
        return Path(self.folder, name)


def make_certificate(folder, name):
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return key, certificate


def prepare(folder):
    """Write the certificates and the policy's class into the folder, and return the broker's properties."""
    (folder / "keystore.pem").write_text("".join(part.read_text() for part in make_certificate(folder, "broker")))
    make_certificate(folder, "client")
    compiler = ["java", "-XX:TieredStopAtLevel=1", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none"]
    [clients] = Path(classpath()).parent.glob("kafka-clients-*.jar")
    subprocess.run(
        [*compiler, "-cp", clients, "-d", folder, Path(__file__).with_name("ManagedPolicy.java")], check=True
    )
    users = " ".join(f'user_{user}="{PASSWORD}"' for user in PLAIN_USERS)
    return {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "create.topic.policy.class.name": "ManagedPolicy",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "client.pem",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN,OAUTHBEARER",
        "listener.name.secure.scram-sha-512.sasl.jaas.config": _MODULE.format("scram.Scram", ""),
        "listener.name.secure.plain.sasl.jaas.config": _MODULE.format("plain.Plain", users),
        # Kafka's own validator for tests: it checks a token's subject and expiry, and wants no signature.
        "listener.name.secure.oauthbearer.sasl.jaas.config": _MODULE.format("oauthbearer.OAuthBearer", ""),
        "listener.name.secure.oauthbearer.connections.max.reauth.ms": 3_600_000,
        "quota.window.num": 3,  # so that a quota bites, and relents, within seconds
    }
