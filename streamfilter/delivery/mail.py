"""Composes email, and hands it to the mail server."""

import datetime as dt
import hashlib
import smtplib
import ssl
import textwrap
from collections.abc import Sequence
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr
from functools import cache
from zoneinfo import ZoneInfo

from streamfilter.delivery.rendering import environment, line, long_date
from streamfilter.delivery.subscriptions import SendError, Subscription
from streamfilter.inbox.notifications import Item
from streamfilter.settings import Settings

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_TIMEOUT = 20
_IN_FULL = 20
"""The rest of a digest is titles only, since mail clients cut a message short at about 100 KB."""
# Raw headers stay as they are: folding would turn a long unsubscribe link into encoded words, which no client reads.
_POLICY = SMTP.clone(refold_source="none", cte_type="7bit")
_templates = environment("streamfilter.delivery")


class Composer:
    """Writes to one address. Each method gives a message's id and its bytes."""

    def __init__(self, settings: Settings, subscription: Subscription, name: str, zone: ZoneInfo, now: float) -> None:
        self._settings, self._subscription, self._name = settings, subscription, name
        self._now = dt.datetime.fromtimestamp(now, zone)

    def alert(self, item: Item) -> tuple[str, bytes]:
        """One notification. The versions of a document share a thread."""
        subject = "Updated: " * item.updated + item.title
        return self._message(item.event_id, subject, None, [item], 0, thread=f"item {item.id}")

    def digest(self, items: Sequence[Item], more: int, due: float) -> tuple[str, bytes]:
        heading = "Weekly digest" if self._subscription.schedule == "weekly" else "Daily digest"
        count = f"{len(items)} document{'s' * (len(items) != 1)}"
        subject = f"{heading}, {long_date(self._now.date())}: {count} for {self._name}"
        return self._message(f"digest {due}", subject, heading, items, more)

    def _message(
        self, about: str, subject: str, heading: str | None, items: Sequence[Item], more: int, thread: str = ""
    ) -> tuple[str, bytes]:
        site = self._settings.site_url
        unsubscribe = f"{site}/unsubscribe/{self._subscription.secret}"
        message = EmailMessage(_POLICY)
        message["From"] = self._settings.mail_from
        # The email package would decode an encoded word in a title, line breaks and all.
        subject = line(subject).replace("=?", "= ?")
        message["Subject"] = subject if len(subject) <= 160 else textwrap.wrap(subject, 159)[0] + "…"
        headers = {
            "To": self._subscription.target,
            "Date": format_datetime(self._now),
            "Message-ID": self._id(about),
            "Auto-Submitted": "auto-generated",
            "List-Unsubscribe": f"<{unsubscribe}>",
            "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        }
        for name, value in (headers | ({"References": self._id(thread)} if thread else {})).items():
            message.set_raw(name, value)
        shown: dict[str, object] = {"heading": heading, "name": self._name, "today": self._now.date(), "more": more}
        shown |= {"items": items[:_IN_FULL], "briefly": items[_IN_FULL:]}
        shown |= {"site": site, "unsubscribe": unsubscribe}
        message.set_content(_templates.get_template("email.txt").render(shown), cte="quoted-printable")
        message.add_alternative(_templates.get_template("email.html").render(shown), "html", cte="quoted-printable")
        return headers["Message-ID"], message.as_bytes()

    def _id(self, about: str) -> str:
        digest = hashlib.sha256(f"{self._subscription.secret} {about}".encode()).hexdigest()[:32]
        return f"<{digest}@{_domain(self._settings)}>"


def send(settings: Settings, subscription: Subscription, message_id: str, body: bytes) -> None:
    """Returns once the mail server has taken the message, or raises `SendError`."""
    try:
        with closing(_connect(settings)) as server:
            if settings.smtp_security == "starttls":
                server.starttls(context=_trust())
            if settings.smtp_username and settings.smtp_password:
                server.login(settings.smtp_username, settings.smtp_password.get_secret_value())
            server.sendmail(parseaddr(settings.mail_from)[1], [subscription.target], body)
            with suppress(OSError):  # the message is taken: a failed goodbye must not send it again
                server.quit()
    except smtplib.SMTPRecipientsRefused as error:
        raise SendError(f"the mail server refused the address ({error.recipients[subscription.target][0]})") from None
    except smtplib.SMTPAuthenticationError:
        raise SendError("the mail server refused smtp_username and smtp_password") from None
    except smtplib.SMTPNotSupportedError:
        raise SendError("the mail server lacks the encryption or the login that the smtp_ settings ask for") from None
    except smtplib.SMTPResponseException as error:
        raise SendError(f"the mail server answered {error.smtp_code}") from None
    except ssl.SSLError as error:
        raise SendError(f"the encrypted connection to the mail server failed ({error.reason})") from None
    except OSError as error:
        raise SendError(f"the mail server cannot be reached ({error.strerror or type(error).__name__})") from None


def _domain(settings: Settings) -> str:
    return parseaddr(settings.mail_from)[1].rpartition("@")[2]


def _connect(settings: Settings) -> smtplib.SMTP:
    # Without a name to greet with, smtplib would look this machine up in the DNS for every message.
    place = str(settings.smtp_host), settings.smtp_port or _PORTS[settings.smtp_security], _domain(settings)
    if settings.smtp_security == "tls":
        return smtplib.SMTP_SSL(*place, timeout=_TIMEOUT, context=_trust())
    return smtplib.SMTP(*place, timeout=_TIMEOUT)


@cache
def _trust() -> ssl.SSLContext:
    return ssl.create_default_context()
