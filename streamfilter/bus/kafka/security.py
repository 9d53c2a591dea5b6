"""Turns the TLS and SASL settings into kafka-python's connection options."""

import ssl
from typing import Any

from streamfilter.bus.kafka.oauth import TokenProvider
from streamfilter.errors import SettingsError
from streamfilter.settings.bus import BusSettings


def connection_options(settings: BusSettings) -> dict[str, Any]:
    """The options for every client. They hold the password: never log them."""
    options: dict[str, Any] = {
        "bootstrap_servers": settings.kafka,
        "client_id": "streamfilter",
        "request_timeout_ms": round(settings.kafka_session_timeout * 1000),
        "reconnect_backoff_max_ms": 1000,
        "receive_message_max_bytes": 2**27,
        "security_protocol": "SSL" if settings.kafka_uses_tls else "PLAINTEXT",
    }
    if settings.kafka_uses_tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.kafka_uses_oauth:
        options |= {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": TokenProvider(settings)}
    elif settings.kafka_password is not None:
        options |= {
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    if "sasl_mechanism" in options:
        options["security_protocol"] = f"SASL_{options['security_protocol']}"
    return options


def _tls_context(settings: BusSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
    except OSError as error:
        raise SettingsError(f"cannot read kafka_ca_file {settings.kafka_ca_file} as PEM: {error}") from None
    if settings.kafka_cert_file:
        # Without a password, OpenSSL would ask for one on the terminal.
        password = settings.kafka_key_password.get_secret_value() if settings.kafka_key_password else ""
        try:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password)
        except OSError as error:
            raise SettingsError(
                f"cannot load kafka_cert_file {settings.kafka_cert_file} with its key and password: {error}"
            ) from None
    return context
