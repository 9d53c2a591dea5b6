"""Slack: Block Kit messages, posted to an incoming webhook."""

import html
import re
from collections.abc import Sequence

from streamfilter.delivery.channels.base import Wording
from streamfilter.delivery.channels.chat import ALERTS_AN_HOUR, Chat, Line
from streamfilter.errors import RecordError
from streamfilter.locales import N_

_NOT_A_WEBHOOK = re.compile(r"https://(?!hooks\.slack\.com/services/)([\w-]+\.)*slack\.com(/|$)", re.IGNORECASE)


class Slack(Chat):
    """Sends rich text, in which Slack looks for no markup and no mentions."""

    wording = Wording(
        "Slack",
        N_(
            "Add an incoming webhook to a Slack channel, and paste its address here. Everyone in the channel sees"
            " the alerts. “At once” posts up to %(num)s an hour: the rest come in a daily digest.",
            num=ALERTS_AN_HOUR,
        ),
        N_("Add a Slack webhook"),
        N_("Add Slack webhook"),
        "https://hooks.slack.com/services/…",
    )

    def check(self, target: str) -> str:
        if _NOT_A_WEBHOOK.match(target.strip()):
            raise RecordError(N_("an incoming webhook's address starts with https://hooks.slack.com/services/"))
        return super().check(target)

    def payload(self, lines: Sequence[Line]) -> object:
        return {
            "text": html.escape(lines[0].text, quote=False),  # for notifications, where <!channel> would be a mention
            "mrkdwn": False,
            "unfurl_links": False,
            "unfurl_media": False,
            "blocks": [
                {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [_element(one)]}]}
                for one in lines
            ],
        }


def _element(line: Line) -> dict[str, object]:
    kind = {"type": "link", "url": line.link} if line.link else {"type": "text"}
    return {**kind, "text": line.text, "style": {"bold": line.bold}}
