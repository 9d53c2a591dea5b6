"""What Teams and Slack share: the lines of a chat message, and the meaning of a webhook's answers."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple
from urllib.parse import urlsplit

import orjson

from streamfilter.delivery.channels.base import DigestChannel, Message, Recipient
from streamfilter.delivery.channels.webhook import Webhook
from streamfilter.delivery.rendering import line, term
from streamfilter.delivery.schedule import RateLimit
from streamfilter.inbox.notifications import Item
from streamfilter.locales.local import gettext, long_date

ALERTS_AN_HOUR = 20
MOST_BYTES = 12_000
"""Teams documents a limit of 28 KB. Slack has been seen to refuse blocks of about 13,000 characters in all."""
_DIGEST_TITLES = 20
_TITLE, _PASSAGE, _REASON = 250, 600, 250
"""The most characters shown of each."""


class Line(NamedTuple):
    """A paragraph of a chat message. Its text is never read as markup."""

    text: str
    link: str | None = None
    bold: bool = False


class Chat(Webhook, DigestChannel):
    """Posts for people to read, so it follows a schedule as email does. The address is the only credential."""

    signs = False
    refusing_statuses: ClassVar[frozenset[int]] = frozenset({400, 413})
    final_statuses: ClassVar[frozenset[int]] = frozenset({401, 403, 404, 410})

    @abstractmethod
    def payload(self, lines: Sequence[Line]) -> object:
        """The service's JSON for a message. The first line sums it up."""

    @property
    def rate(self) -> RateLimit:
        return RateLimit(ALERTS_AN_HOUR, 3600)

    def shown(self, target: str) -> str:
        return f"{urlsplit(target).hostname}/…{target[-4:]}"

    def headers(self, secret: str, message: Message) -> dict[str, str]:
        return {"Content-Type": "application/json"}

    def alert(self, to: Recipient, item: Item) -> Message:
        data, name = item.data, _cut(to.name, _TITLE)
        lines = [self._title(item)._replace(bold=True)]
        if data.note:
            lines.append(Line(gettext("Note from the library: %(text)s") % {"text": _cut(data.note, _PASSAGE)}))
        if data.passage:
            lines.append(Line(gettext("“%(text)s”") % {"text": _cut(data.passage, _PASSAGE)}))
        if data.terms:
            reason = {
                "model": gettext("For %(name)s, because of: %(terms)s"),
                "interest": gettext("For %(name)s, because of the interest: %(terms)s"),
                "committee": gettext("For %(name)s, as a member of: %(terms)s"),
                "rule": gettext("For %(name)s, because of the always-send rule: %(terms)s"),
                "mention": gettext("For %(name)s, because it names: %(terms)s"),
            }.get(data.cause, gettext("For %(name)s, because of: %(terms)s"))
            terms = ", ".join(term(one, data.cause) for one in data.terms)
            lines.append(Line(reason % {"name": name, "terms": _cut(terms, _REASON)}))
        if data.date:
            lines.append(Line(long_date(data.date)))
        return Message(item.event_id, orjson.dumps(self.payload(lines)))

    def digest(self, to: Recipient, items: Sequence[Item], more: int, due: float) -> Message:
        """The best titles that fit, and the number of the rest."""
        heading = (
            gettext("Weekly digest for %(name)s, %(date)s")
            if to.schedule == "weekly"
            else gettext("Daily digest for %(name)s, %(date)s")
        )
        first = Line(heading % {"name": _cut(to.name, _TITLE), "date": long_date(to.now.date())}, bold=True)
        for count in range(min(len(items), _DIGEST_TITLES), -1, -1):
            lines = [first, *map(self._title, items[:count])]
            if rest := len(items) - count + more:
                lines.append(
                    Line(gettext("More documents in the inbox: %(num)s") % {"num": rest}, f"{self.settings.site_url}/")
                )
            if len(body := orjson.dumps(self.payload(lines))) <= MOST_BYTES:
                break
        return Message(f"digest {due}", body)

    def _title(self, item: Item) -> Line:
        """It leads to the inbox. A link to the source would make the chat service fetch the document."""
        title = _cut(item.title, _TITLE)
        return Line(
            gettext("Updated: %(title)s") % {"title": title} if item.updated else title,
            f"{self.settings.site_url}/items/{item.id}",
        )


def _cut(text: str, most: int) -> str:
    text = line(text) or "…"  # both services refuse an empty text
    return text if len(text) <= most else f"{text[: most - 1]}…"
