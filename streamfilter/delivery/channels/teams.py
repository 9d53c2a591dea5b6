"""Microsoft Teams: Adaptive Cards, posted to a workflow's webhook."""

import re
from collections.abc import Sequence

from streamfilter.delivery.channels.base import Wording
from streamfilter.delivery.channels.chat import ALERTS_AN_HOUR, Chat, Line
from streamfilter.errors import RecordError
from streamfilter.locales import N_

_NOT_A_WEBHOOK = re.compile(r"https://teams\.(microsoft\.com|cloud\.microsoft|live\.com)(/|$)", re.IGNORECASE)
_DATE_FUNCTION = re.compile(r"(?<=\{)(?=\{)")
"""A card reads {{DATE(…)}} in any text. An invisible character between the braces keeps it as it is."""


class Teams(Chat):
    """Sends text runs, in which Teams reads no Markdown."""

    wording = Wording(
        "Microsoft Teams",
        N_(
            "In a Teams channel, add a workflow that posts webhook alerts, and paste its address here. Everyone "
            "in the channel sees the alerts. “At once” posts up to %(num)s an hour: the rest come in a daily "
            "digest.",
            num=ALERTS_AN_HOUR,
        ),
        N_("Add a Teams webhook"),
        N_("Add Teams webhook"),
        "https://….api.powerplatform.com/…",
    )

    def check(self, target: str) -> str:
        if _NOT_A_WEBHOOK.match(target.strip()):
            raise RecordError(N_("this is a link to Teams: paste the address that the channel's workflow gives"))
        return super().check(target)

    def payload(self, lines: Sequence[Line]) -> object:
        card = {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.2",
            "body": [{"type": "RichTextBlock", "inlines": [_run(one)]} for one in lines],
        }
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
        return {"type": "message", "attachments": [attachment]}


def _run(line: Line) -> dict[str, object]:
    run: dict[str, object] = {"type": "TextRun", "text": _DATE_FUNCTION.sub("\u2060", line.text)}
    if line.bold:
        run["weight"] = "Bolder"
    if line.link:
        run |= {"color": "Accent", "selectAction": {"type": "Action.OpenUrl", "url": line.link}}
    return run
