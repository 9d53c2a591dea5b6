"""Hands one message to the mail server, and tells a passing failure from a final one."""

import base64
import re
import smtplib
import ssl
from contextlib import closing, suppress
from functools import cache

from streamfilter.delivery.errors import SendError
from streamfilter.errors import SettingsError
from streamfilter.inbox.addresses import ascii_domain
from streamfilter.oauth import ClientCredentials, TokenError
from streamfilter.settings import Settings

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_REPLY_SECONDS = 60
_FINAL_DOT_SECONDS = 600
"""RFC 5321, 4.5.3.2.6. The server has the message by then, so giving up sooner would send it twice."""
_STATUS = re.compile(rb"[45]\.\d{1,3}\.\d{1,3}\b")
_BAD_ADDRESS = re.compile(r"5\.(1\.([12346]|10)|2\.1)")
"""The enhanced status codes (RFC 3463, 7505) of a recipient that does not exist, has moved or is disabled."""
_NOT_THE_ADDRESS = re.compile(r"5\.7\.\d|5\.1\.[78]\b|5\.2\.2\b|relay|sender|authenticat", re.IGNORECASE)
"""Servers also answer RCPT with 5xx for a wrong sender or login, or a full mailbox. That must stop no address."""


class MailServer:
    """The server of the `smtp_` settings. Each message gets a connection of its own. Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._oauth = settings, None
        name, _, domain = settings.mail_sender[1].rpartition("@")
        try:
            self._host, self.domain = ascii_domain(settings.smtp_host or ""), ascii_domain(domain)
        except UnicodeError as error:
            raise SettingsError(f"smtp_host or mail_from has an invalid domain: {error}") from None
        self.sender = f"{name}@{self.domain}"
        if (url := settings.smtp_oauth_token_url) and (secret := settings.smtp_password):
            client = str(settings.smtp_oauth_client_id)
            self._oauth = ClientCredentials(url, client, secret.get_secret_value(), settings.smtp_oauth_scope)

    def send(self, address: str, body: bytes) -> None:
        """Return once the server has taken the message, or raise `SendError`."""
        try:
            with closing(self._connect()) as server:
                if self._settings.smtp_security == "starttls":
                    server.starttls(context=_trust())
                server.ehlo_or_helo_if_needed()
                self._log_in(server)
                self._transfer(server, address, body)
                with suppress(OSError):  # the message is taken: a failed goodbye must not send it again
                    _allow(server, 5)
                    server.quit()
        except TokenError as error:
            raise SendError(f"there is no token for the mail server: {error}") from None
        except smtplib.SMTPAuthenticationError as error:
            if self._oauth:
                self._oauth.forget()
            raise SendError(f"the mail server refused smtp_username and smtp_password ({error.smtp_code})") from None
        except smtplib.SMTPNotSupportedError:
            raise SendError("the mail server lacks the encryption or login that the smtp_ settings ask for") from None
        except smtplib.SMTPResponseException as error:
            raise SendError(f"the mail server answered {error.smtp_code}") from None
        except ssl.SSLError as error:
            raise SendError(f"the encrypted connection to the mail server failed ({error.reason})") from None
        except OSError as error:
            raise SendError(f"the mail server cannot be reached ({error.strerror or type(error).__name__})") from None

    def _connect(self) -> smtplib.SMTP:
        # Without a name to greet with, smtplib would look this machine up in the DNS for every message.
        place = self._host, self._settings.smtp_port or _PORTS[self._settings.smtp_security], self.domain
        if self._settings.smtp_security == "tls":
            return smtplib.SMTP_SSL(*place, timeout=_REPLY_SECONDS, context=_trust())
        return smtplib.SMTP(*place, timeout=_REPLY_SECONDS)

    def _log_in(self, server: smtplib.SMTP) -> None:
        user, secret = self._settings.smtp_username, self._settings.smtp_password
        if not (user and secret):
            return
        if self._oauth:
            _authenticate(server, "XOAUTH2", f"user={user}\1auth=Bearer {self._oauth.token()}\1\1")
        elif (user + (password := secret.get_secret_value())).isascii():
            server.login(user, password)
        else:  # smtplib can send only ASCII
            _authenticate(server, "PLAIN", f"\0{user}\0{password}")

    def _transfer(self, server: smtplib.SMTP, address: str, body: bytes) -> None:
        """Only a 5xx about the recipient or the message is final. Any other is the operator's to mend, and passes."""
        code, text = server.mail(self.sender)
        if code != 250:
            raise SendError(f"the mail server refused mail_from ({_status(code, text)})")
        code, text = server.rcpt(address)
        if code not in (250, 251):
            status, reason = _status(code, text), text.decode(errors="replace").replace(address, "")
            # RFC 5321, 4.5.3.1.10: a 552 here counts as a 452. A 50x or a 53x is about the session.
            final = code in (501, 550, 551, 553, 554, 556) and not _NOT_THE_ADDRESS.search(reason)
            raise SendError(f"the mail server refused the address ({status})", final=final or _is_bad(status))
        _allow(server, _FINAL_DOT_SECONDS)
        code, text = server.data(body)
        if code != 250:
            if _is_bad(status := _status(code, text)):
                raise SendError(f"the mail server refused the address ({status})", final=True)
            raise SendError(f"the mail server answered {status}", refused=code >= 500)


def _authenticate(server: smtplib.SMTP, mechanism: str, response: str) -> None:
    if mechanism not in server.esmtp_features.get("auth", "").upper().split():
        raise smtplib.SMTPNotSupportedError
    # On a line of its own: an access token is longer than a command may be (RFC 4954, section 4).
    code, text = server.docmd("AUTH", mechanism)
    if code == 334:
        code, text = server.docmd(base64.b64encode(response.encode()).decode())
    if code == 334:  # XOAUTH2 sends the details of a refusal as a challenge, which wants an empty answer
        code, text = server.docmd("")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, text)


def _allow(server: smtplib.SMTP, seconds: float) -> None:
    if server.sock:
        server.sock.settimeout(seconds)


def _status(code: int, text: bytes) -> str:
    """A reply's codes, such as `550 5.1.1`. Its text may name the operator's hosts, which offices must not see."""
    return f"{code} {found[0].decode()}" if (found := _STATUS.match(text)) else str(code)


def _is_bad(status: str) -> bool:
    return status.startswith("5") and bool(_BAD_ADDRESS.fullmatch(status[4:]))


@cache
def _trust() -> ssl.SSLContext:
    return ssl.create_default_context()
