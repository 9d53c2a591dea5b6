"""OAuth 2.0 access tokens for a service's own use, by the client credentials grant (RFC 6749, section 4.4)."""

import base64
import json
import threading
import time
import urllib.request
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode, urlsplit

from streamfilter.errors import StreamfilterError

_TIMEOUT_SECONDS = 5
_ANSWER_BYTES = 2**20


class TokenError(StreamfilterError):
    """The token endpoint gave no token. If it `refused`, asking again will not help. The message holds no secret."""

    def __init__(self, message: str, *, refused: bool = False) -> None:
        super().__init__(message)
        self.refused = refused


def checked_token_url(url: str) -> str:
    """The URL, if a secret may be sent to it. For a setting's validator."""
    parts = urlsplit(url)
    local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not parts.hostname or not url.isascii() or parts.scheme not in ("https", "http" if local else "https"):
        raise ValueError("write it as https://HOST/PATH")
    return url


class ClientCredentials:
    """Fetches a client's access token, and keeps it for half its life. Thread-safe."""

    def __init__(self, url: str, client_id: str, secret: str, scope: str | None) -> None:
        form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        login = base64.b64encode(f"{quote_plus(client_id)}:{quote_plus(secret)}".encode()).decode()
        self._request = urllib.request.Request(url, urlencode(form).encode())
        self._request.add_unredirected_header("Authorization", f"Basic {login}")
        self._lock = threading.Lock()
        self._token, self._renew_at, self._expires_at = "", 0.0, 0.0

    def token(self) -> str:
        """A token that has not expired, even through a short outage of the endpoint. Raises `TokenError`."""
        with self._lock:
            if (now := time.time()) >= self._renew_at:
                try:
                    self._token, seconds = self._fetch()
                    self._renew_at, self._expires_at = now + seconds / 2, now + seconds
                except TokenError as error:
                    if error.refused or now >= self._expires_at:
                        raise
            return self._token

    def forget(self) -> None:
        """Fetch a new token next time, as when a server has refused this one."""
        self._renew_at = self._expires_at = 0.0

    def _fetch(self) -> tuple[str, float]:
        try:
            with urllib.request.urlopen(self._request, timeout=_TIMEOUT_SECONDS) as response:
                answer = json.loads(response.read(_ANSWER_BYTES))
            return str(answer["access_token"]), float(answer.get("expires_in") or 0)
        except HTTPError as error:
            refused = error.code < 500 and error.code not in (408, 429)
            raise TokenError(f"the token endpoint answered {error.code}", refused=refused) from None
        except (OSError, HTTPException) as error:
            raise TokenError(f"the token endpoint cannot be reached ({getattr(error, 'reason', error)})") from None
        except (ValueError, KeyError, TypeError):
            raise TokenError("the token endpoint's answer holds no access token") from None
