"""Access tokens for SASL OAUTHBEARER, from a file or from an OAuth 2.0 token endpoint."""

from kafka.errors import KafkaConnectionError, SaslAuthenticationFailedError
from kafka.net.sasl.oauth import AbstractTokenProvider

from streamfilter.oauth import ClientCredentials, TokenError
from streamfilter.settings.bus import BusSettings


class TokenRefusedError(SaslAuthenticationFailedError):  # type: ignore[misc]
    """The token endpoint gave no token, and asking again will not help."""


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Gives each new or re-authenticating connection a token. One is shared by all of a bus's threads."""

    def __init__(self, settings: BusSettings) -> None:
        self._file, self._extensions = settings.kafka_oauth_token_file, settings.kafka_oauth_extensions
        if (url := settings.kafka_oauth_token_url) and (name := settings.kafka_username) and settings.kafka_password:
            secret = settings.kafka_password.get_secret_value()
            self._endpoint = ClientCredentials(url, name, secret, settings.kafka_oauth_scope)

    def extensions(self) -> dict[str, str]:
        return self._extensions

    def token(self) -> str:
        try:
            return self._file.read_text("utf-8-sig").strip() if self._file else self._endpoint.token()
        except TokenError as error:
            raise (TokenRefusedError if error.refused else KafkaConnectionError)(str(error)) from None
        except (OSError, ValueError) as error:  # it may be in the middle of being replaced
            raise KafkaConnectionError(f"cannot read kafka_oauth_token_file: {error}") from None
