"""Reads notifications from a topic without repeats, for `subscribe` and the demo."""

import logging
from collections.abc import Iterable, Iterator

from streamfilter.bus import Message
from streamfilter.bus.dead_letters import position
from streamfilter.errors import RecordError
from streamfilter.events import Notification

log = logging.getLogger(__name__)


class Subscription:
    """Picks one member's notifications, or everyone's, out of a topic's messages, and drops repeats and backfills."""

    def __init__(self, mp_id: str | None = None) -> None:
        self._mp_id = mp_id
        self._last: dict[tuple[str, str], str] = {}

    def without_repeats(self, messages: Iterable[Message]) -> Iterator[tuple[Notification, bytes]]:
        """Each notification with its JSON, unless it repeats the member's last one about that document.

        A return to an earlier version is no repeat, since the version published last is the one that holds.
        """
        for message in messages:
            if self._mp_id not in (None, message.key):
                continue
            try:
                notification = Notification.parse(message.value)
            except RecordError as error:
                log.warning("%s is not a notification: %s", position(message), error)
                continue
            about = notification.subject, notification.data.document_id
            if not notification.data.backfill and self._last.get(about) != notification.id:
                self._last[about] = notification.id
                yield notification, message.value or b""
