"""The OpenID Connect provider: where to send a browser, and whose verified address it comes back with."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from streamfilter.errors import StreamfilterError
from streamfilter.locales import N_
from streamfilter.settings import Settings

log = logging.getLogger(__name__)

CALLBACK = "/sign-in/provider/done"
_TIMEOUT_SECONDS = 10
_VERIFIED = "email_verified", "xms_edov"
"""The claims that vouch for an address. Entra ID has only the second, which says that the tenant owns its domain."""


class ProviderError(StreamfilterError):
    """The sign-in failed. The message is for the person, and the log has the cause."""

    def __init__(self, message: str, status: int = 401) -> None:
        super().__init__(message)
        self.status = status


class Attempt(NamedTuple):
    """The secrets of one sign-in, which the browser keeps while it is at the provider."""

    state: str
    nonce: str
    code_verifier: str


class Provider:
    """The provider of the `oidc_` settings, by the authorisation code flow with PKCE. It is first called when used."""

    def __init__(self, settings: Settings) -> None:
        # Authlib takes 15 MB, which a site without a provider is spared.
        from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
        from authlib.integrations.requests_client import OAuth2Session

        class Client(OAuth2Mixin[Any], OpenIDMixin, BaseApp[Any]):
            client_cls = OAuth2Session

        assert settings.oidc_issuer
        assert settings.oidc_client_secret
        self._redirect_uri = settings.site_url + CALLBACK
        self._client = Client(
            FrameworkIntegration("provider"),
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret.get_secret_value(),
            server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
            issuer=settings.oidc_issuer,
            client_kwargs={
                "scope": "openid email",
                "code_challenge_method": "S256",
                "default_timeout": _TIMEOUT_SECONDS,
            },
        )

    def start(self) -> tuple[str, Attempt]:
        """The provider's address for a new sign-in."""
        with _reporting():
            made = self._client.create_authorization_url(self._redirect_uri)
        return made["url"], Attempt(*(made[name] for name in Attempt._fields))

    def verified_address(self, code: str, attempt: Attempt) -> str:
        """Exchange the code, and check the ID token's signature, issuer, audience, lifetime and nonce."""
        with _reporting():
            token = self._client.fetch_access_token(self._redirect_uri, code=code, code_verifier=attempt.code_verifier)
            claims: dict[str, Any] = dict(self._client.parse_id_token(token, attempt.nonce) or {})
            if claims and "email" not in claims and "userinfo_endpoint" in self._client.server_metadata:
                claims = dict(self._client.userinfo(token={**token, "userinfo": claims}))
        if not claims.get("email") or not any(claims.get(name) in (True, "true") for name in _VERIFIED):
            log.warning("OpenID Connect: the provider gave no address with %s", " or ".join(_VERIFIED))
            raise ProviderError(
                N_("Your organisation’s account has no verified email address, so it cannot sign in here.")
            )
        return str(claims["email"])


@contextmanager
def _reporting() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError

    try:
        yield
    except AuthlibBaseError as error:
        log.warning("OpenID Connect: %s", error)
        raise ProviderError(
            N_("The answer from your organisation’s sign-in service was not valid. Try again.")
        ) from None
    except (OSError, ValueError, RuntimeError) as error:  # no answer, or one that is not the protocol's
        log.warning("OpenID Connect: %s", error)
        raise ProviderError(
            N_("Your organisation’s sign-in service cannot be reached. Try again shortly."), 502
        ) from None
