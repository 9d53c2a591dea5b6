"""Which bus to use, and how to reach it."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, field_validator, model_validator

from streamfilter.settings.base import CommonSettings

_ADDRESS = re.compile(r"(?:\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?")
_Mechanism = Annotated[
    Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"], BeforeValidator(lambda name: str(name).upper())
]


class BusSettings(CommonSettings):
    """Which bus to use, and how to reach it."""

    kafka: str | None = None
    """Kafka brokers, as `HOST:PORT[,HOST:PORT]`. Without it, the embedded bus is used."""
    topic_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]*$", max_length=80)] = "streamfilter."
    """Starts the name of every topic, consumer group and transactional id."""
    member_topic: Annotated[str, Field(max_length=60)] | None = None
    """Also gives each office a topic of its own, such as `notifications.{mp_id}`. The prefix is put in front."""
    kafka_partitions: Annotated[int, Field(ge=1, le=1000)] = 6
    """Partitions of a new documents topic, and so the most filters that can work at once."""
    kafka_replication: Annotated[int, Field(ge=1, le=10)] | None = None
    """Copies of each new topic. By default 3, or the number of brokers if there are fewer."""
    kafka_timeout: Annotated[float, Field(gt=0, le=3600)] = 30
    """Seconds to wait for the brokers before a command gives up."""
    kafka_session_timeout: Annotated[float, Field(ge=1, le=300)] = 10
    """Seconds of silence after which a filter's partitions pass to the others and its open transaction is aborted."""
    kafka_tls: bool | None = None
    """Connect with TLS. By default, only if a certificate file or a user name is given."""
    kafka_ca_file: Path | None = None
    """The authorities that sign the brokers' certificates, in PEM. By default, the system's."""
    kafka_cert_file: Path | None = None
    """This client's certificate, in PEM, for mutual TLS."""
    kafka_key_file: Path | None = None
    """The certificate's private key, if it is not in the same file."""
    kafka_key_password: SecretStr | None = None
    """The private key's password."""
    kafka_username: str | None = None
    """The SASL user name."""
    kafka_password: SecretStr | None = None
    """The SASL password."""
    kafka_sasl_mechanism: _Mechanism = "SCRAM-SHA-512"
    """`SCRAM-SHA-512`, `SCRAM-SHA-256` or `PLAIN`."""

    @property
    def kafka_uses_tls(self) -> bool:
        """A password travels in the clear only if the operator asks for that."""
        if self.kafka_tls is not None:
            return self.kafka_tls
        return bool(self.kafka_ca_file or self.kafka_cert_file or self.kafka_username)

    @field_validator("kafka")
    @classmethod
    def _addresses(cls, value: str | None) -> str | None:
        if value is None:
            return None
        addresses = [address.strip() for address in value.split(",")]
        for address in addresses:
            if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match[1] or 9092) < 2**16:
                raise ValueError("write the brokers as HOST:PORT[,HOST:PORT]")
        return ",".join(addresses)

    @field_validator("member_topic")
    @classmethod
    def _template(cls, value: str | None) -> str | None:
        # No fixed topic has a dot or an underscore in its name, so no member's id can spell one.
        if value is not None and not re.fullmatch(r"(?=.*[._].*\{|.*\}.*[._])[\w.-]*\{mp_id\}[\w.-]*", value, re.ASCII):
            raise ValueError("write it like notifications.{mp_id}, with {mp_id} once and a dot or underscore beside it")
        return value

    @model_validator(mode="after")
    def _credentials_are_whole(self) -> Self:
        if (self.kafka_username is None) != (self.kafka_password is None):
            raise ValueError("kafka_username and kafka_password are needed together")
        if self.kafka_key_file and not self.kafka_cert_file:
            raise ValueError("kafka_key_file needs kafka_cert_file")
        return self
