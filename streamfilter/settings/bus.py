"""Which bus to use, and how to reach it."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, field_validator, model_validator

from streamfilter.oauth import checked_token_url
from streamfilter.settings.base import CommonSettings

_ADDRESS = re.compile(r"(?:\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?")
_Mechanism = Annotated[
    Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN", "OAUTHBEARER"], BeforeValidator(lambda name: str(name).upper())
]


def _letters(name: str) -> str:
    if not re.fullmatch("[A-Za-z]+", name):
        raise ValueError("a SASL extension's name has only the letters A to Z")
    return name


_ExtensionName = Annotated[str, AfterValidator(_letters)]
_ExtensionValue = Annotated[str, Field(pattern=r"^[ -~]+$")]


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
    """Connect with TLS. By default, only if a certificate file, a user name or a token is given."""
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
    """`SCRAM-SHA-512`, `SCRAM-SHA-256`, `PLAIN` or `OAUTHBEARER`, which a token URL or a token file implies."""
    kafka_oauth_token_url: Annotated[str, AfterValidator(checked_token_url)] | None = None
    """An OAuth 2.0 token endpoint. `kafka_username` and `kafka_password` are then the client's id and secret."""
    kafka_oauth_scope: str | None = None
    """The scope to ask the token endpoint for."""
    kafka_oauth_token_file: Path | None = None
    """A file that holds an access token, and that another program keeps fresh."""
    kafka_oauth_extensions: dict[_ExtensionName, _ExtensionValue] = Field(default={})
    """SASL extensions to send with the token, such as `{"logicalCluster": "lkc-1", "identityPoolId": "pool-1"}`."""

    @property
    def kafka_uses_oauth(self) -> bool:
        return bool(self.kafka_oauth_token_url or self.kafka_oauth_token_file)

    @property
    def kafka_uses_tls(self) -> bool:
        """A password travels in the clear only if the operator asks for that."""
        if self.kafka_tls is not None:
            return self.kafka_tls
        return bool(self.kafka_ca_file or self.kafka_cert_file or self.kafka_username or self.kafka_uses_oauth)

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
        if self.kafka_oauth_token_url and (
            self.kafka_oauth_token_file or not (self.kafka_username and self.kafka_password)
        ):
            raise ValueError("kafka_oauth_token_url needs kafka_username and kafka_password, and no token file")
        if self.kafka_sasl_mechanism == "OAUTHBEARER" and not self.kafka_uses_oauth:
            raise ValueError("OAUTHBEARER needs kafka_oauth_token_url or kafka_oauth_token_file")
        return self
