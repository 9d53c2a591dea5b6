"""Email: composes alerts and digests, and hands them to the mail server."""

import hashlib
import re
import smtplib
import ssl
import textwrap
from collections.abc import Sequence
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr
from functools import cache

from streamfilter.delivery.channels.base import Channel, Message, Recipient, SendError, Wording
from streamfilter.delivery.rendering import environment, line, long_date
from streamfilter.delivery.schedule import RateLimit
from streamfilter.errors import RecordError
from streamfilter.inbox.notifications import Item

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_TIMEOUT = 20
_IN_FULL = 20
"""The rest of a digest is titles only, since mail clients cut a message short at about 100 KB."""
# Raw headers stay as they are: folding would turn a long unsubscribe link into encoded words, which no client reads.
_POLICY = SMTP.clone(refold_source="none", cte_type="7bit")
_ADDRESS = re.compile(r"[\w!#$%&'*+/=^`{|}~-]+(\.[\w!#$%&'*+/=^`{|}~-]+)*@[a-z0-9-]+(\.[a-z0-9-]+)*", re.ASCII)
_templates = environment("streamfilter.delivery")


class Email(Channel):
    """Sends HTML and plain text through the one mail server of the `smtp_` settings."""

    per_office, threads, digests = 20, 4, True

    @property
    def wording(self) -> Wording:
        description = (
            f"Each address has its own schedule. “At once” sends up to {self.settings.emails_per_hour} emails an hour: "
            "the rest, and old documents, come in a daily digest."
        )
        return Wording("Email", description, "an address", "office@example.org", "email")

    @property
    def rate(self) -> RateLimit:
        return RateLimit(self.settings.emails_per_hour, 3600)

    @property
    def missing_setting(self) -> str | None:
        return None if self.settings.smtp_host else "smtp_host"

    def check(self, target: str) -> str:
        """One plain address, with its domain in lower-case ASCII."""
        name, _, domain = target.strip().rpartition("@")
        with suppress(UnicodeError):
            address = f"{name}@{domain.encode('idna').decode().lower()}"
            if len(address) <= 254 and _ADDRESS.fullmatch(address):
                return address
        raise RecordError(f"“{target[:80]}” is not an email address such as office@example.org")

    def alert(self, to: Recipient, item: Item) -> Message:
        """The versions of a document share a thread."""
        subject = "Updated: " * item.updated + item.title
        return self._compose(to, item.event_id, subject, None, [item], 0, thread=f"item {item.id}")

    def digest(self, to: Recipient, items: Sequence[Item], more: int, due: float) -> Message:
        heading = "Weekly digest" if to.schedule == "weekly" else "Daily digest"
        count = f"{len(items)} document{'s' * (len(items) != 1)}"
        subject = f"{heading}, {long_date(to.now.date())}: {count} for {to.name}"
        return self._compose(to, f"digest {due}", subject, heading, items, more)

    def send(self, target: str, secret: str, message: Message) -> None:
        settings = self.settings
        try:
            with closing(self._connect()) as server:
                if settings.smtp_security == "starttls":
                    server.starttls(context=_trust())
                if settings.smtp_username and settings.smtp_password:
                    server.login(settings.smtp_username, settings.smtp_password.get_secret_value())
                server.sendmail(parseaddr(settings.mail_from)[1], [target], message.body)
                with suppress(OSError):  # the message is taken: a failed goodbye must not send it again
                    server.quit()
        except smtplib.SMTPRecipientsRefused as error:
            raise SendError(f"the mail server refused the address ({error.recipients[target][0]})") from None
        except smtplib.SMTPAuthenticationError:
            raise SendError("the mail server refused smtp_username and smtp_password") from None
        except smtplib.SMTPNotSupportedError:
            raise SendError(
                "the mail server lacks the encryption or the login that the smtp_ settings ask for"
            ) from None
        except smtplib.SMTPResponseException as error:
            raise SendError(f"the mail server answered {error.smtp_code}") from None
        except ssl.SSLError as error:
            raise SendError(f"the encrypted connection to the mail server failed ({error.reason})") from None
        except OSError as error:
            raise SendError(f"the mail server cannot be reached ({error.strerror or type(error).__name__})") from None

    def _compose(
        self,
        to: Recipient,
        about: str,
        subject: str,
        heading: str | None,
        items: Sequence[Item],
        more: int,
        thread: str = "",
    ) -> Message:
        site = self.settings.site_url
        unsubscribe = f"{site}/unsubscribe/{to.secret}"
        message = EmailMessage(_POLICY)
        message["From"] = self.settings.mail_from
        # The email package would decode an encoded word in a title, line breaks and all.
        subject = line(subject).replace("=?", "= ?")
        message["Subject"] = subject if len(subject) <= 160 else textwrap.wrap(subject, 159)[0] + "…"
        headers = {
            "To": to.target,
            "Date": format_datetime(to.now),
            "Message-ID": self._id(to, about),
            "Auto-Submitted": "auto-generated",
            "List-Unsubscribe": f"<{unsubscribe}>",
            "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        }
        for name, value in (headers | ({"References": self._id(to, thread)} if thread else {})).items():
            message.set_raw(name, value)
        shown: dict[str, object] = {"heading": heading, "name": to.name, "today": to.now.date(), "more": more}
        shown |= {"items": items[:_IN_FULL], "briefly": items[_IN_FULL:], "site": site, "unsubscribe": unsubscribe}
        message.set_content(_templates.get_template("email.txt").render(shown), cte="quoted-printable")
        message.add_alternative(_templates.get_template("email.html").render(shown), "html", cte="quoted-printable")
        return Message(headers["Message-ID"], message.as_bytes())

    def _id(self, to: Recipient, about: str) -> str:
        return f"<{hashlib.sha256(f'{to.secret} {about}'.encode()).hexdigest()[:32]}@{self._domain}>"

    @property
    def _domain(self) -> str:
        return parseaddr(self.settings.mail_from)[1].rpartition("@")[2]

    def _connect(self) -> smtplib.SMTP:
        settings = self.settings
        # Without a name to greet with, smtplib would look this machine up in the DNS for every message.
        place = str(settings.smtp_host), settings.smtp_port or _PORTS[settings.smtp_security], self._domain
        if settings.smtp_security == "tls":
            return smtplib.SMTP_SSL(*place, timeout=_TIMEOUT, context=_trust())
        return smtplib.SMTP(*place, timeout=_TIMEOUT)


@cache
def _trust() -> ssl.SSLContext:
    return ssl.create_default_context()
