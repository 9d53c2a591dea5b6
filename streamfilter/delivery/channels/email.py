"""Email: composes alerts and digests, and hands them to the mail server."""

import datetime as dt
import hashlib
import secrets
import textwrap
from collections.abc import Mapping, Sequence
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, formataddr

from streamfilter.delivery.channels.base import DigestChannel, Message, Recipient, Wording
from streamfilter.delivery.rendering import environment, line
from streamfilter.delivery.schedule import RateLimit
from streamfilter.delivery.smtp import MailServer
from streamfilter.inbox.addresses import checked_address
from streamfilter.inbox.notifications import Item
from streamfilter.locales import N_
from streamfilter.locales.local import gettext, long_date, ngettext
from streamfilter.settings import Settings

_SUBJECT_LENGTH = 160
_IN_FULL = 20
"""The rest of a digest is titles only, since mail clients cut a message short at about 100 KB."""
# Raw headers stay as they are: folding would turn a long unsubscribe link into encoded words, which no client reads.
_POLICY = SMTP.clone(refold_source="none", cte_type="7bit")
_AUTOMATIC = {"Auto-Submitted": "auto-generated"}
_templates = environment("streamfilter.delivery")


class Email(DigestChannel):
    """Sends HTML and plain text through the one mail server of the `smtp_` settings."""

    per_office, threads, longest_retry, confirms = 20, 4, 60, True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._server = MailServer(settings)

    @property
    def wording(self) -> Wording:
        description = N_(
            "Each address has its own schedule. “At once” sends up to %(num)s emails an hour: the rest, and old "
            "documents, come in a daily digest.",
            num=self.settings.emails_per_hour,
        )
        # Not a field of type `email`, in which Chromium turns straße.de into strasse.de.
        return Wording(
            N_("Email"),
            description,
            N_("Add an address"),
            N_("Add address"),
            "office@example.org",
            "text",
            several=True,
        )

    @property
    def rate(self) -> RateLimit:
        return RateLimit(self.settings.emails_per_hour, 3600)

    @property
    def missing_setting(self) -> str | None:
        return None if self.settings.smtp_host else "smtp_host"

    def check(self, target: str) -> str:
        return checked_address(target)

    def alert(self, to: Recipient, item: Item) -> Message:
        """The versions of a document share a thread."""
        subject = gettext("Updated: %(title)s") % {"title": item.title} if item.updated else item.title
        return self._compose(to, item.event_id, subject, None, [item], 0, thread=f"item {item.id}")

    def digest(self, to: Recipient, items: Sequence[Item], more: int, due: float) -> Message:
        heading = gettext("Weekly digest") if to.schedule == "weekly" else gettext("Daily digest")
        subject = ngettext(
            "%(heading)s, %(date)s: %(num)s document for %(name)s",
            "%(heading)s, %(date)s: %(num)s documents for %(name)s",
            len(items),
        ) % {"heading": heading, "date": long_date(to.now.date()), "num": len(items), "name": to.name}
        return self._compose(to, f"digest {due}", subject, heading, items, more)

    def letter(self, address: str, template: str, shown: Mapping[str, object]) -> Message:
        """A message that belongs to no subscription. Its text template sets `subject`."""
        subject = str(vars(_templates.get_template(f"{template}.txt").make_module(dict(shown)))["subject"])
        message_id = f"<{secrets.token_hex(16)}@{self._server.domain}>"
        headers = {"To": address, "Date": format_datetime(dt.datetime.now(dt.UTC)), "Message-ID": message_id}
        return self._message(subject, headers | _AUTOMATIC, template, shown)

    def send(self, target: str, secret: str, message: Message) -> None:
        self._server.send(target, message.body)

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
        headers = {
            "To": to.target,
            "Date": format_datetime(to.now),
            "Message-ID": self._id(to, about),
            **_AUTOMATIC,
            "List-Unsubscribe": f"<{unsubscribe}>",
            "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        }
        headers |= {"References": self._id(to, thread)} if thread else {}
        shown: dict[str, object] = {"heading": heading, "name": to.name, "today": to.now.date(), "more": more}
        shown |= {"items": items[:_IN_FULL], "briefly": items[_IN_FULL:], "site": site, "unsubscribe": unsubscribe}
        return self._message(subject, headers, "email", shown)

    def _message(self, subject: str, headers: dict[str, str], template: str, shown: Mapping[str, object]) -> Message:
        message, sender = EmailMessage(_POLICY), formataddr((self.settings.mail_sender[0], self._server.sender))
        common = {"From": sender, "Subject": _subject(subject)}
        for name, value in (common | headers).items():
            message.set_raw(name, value)
        message.set_content(_templates.get_template(f"{template}.txt").render(shown), cte="quoted-printable")
        message.add_alternative(
            _templates.get_template(f"{template}.html").render(shown), "html", cte="quoted-printable"
        )
        return Message(headers["Message-ID"], message.as_bytes())

    def _id(self, to: Recipient, about: str) -> str:
        return f"<{hashlib.sha256(f'{to.secret} {about}'.encode()).hexdigest()[:32]}@{self._server.domain}>"


def _subject(text: str) -> str:
    """The header's value. The email package's own folding drops the spaces between encoded words."""
    text = line(text)
    text = text if len(text) <= _SUBJECT_LENGTH else textwrap.wrap(text, _SUBJECT_LENGTH - 1)[0] + "…"
    # What looks like an encoded word is encoded too, or a reader would decode it, line breaks and all.
    return text if text.isascii() and "=?" not in text else Header(text, "utf-8", header_name="Subject").encode()
