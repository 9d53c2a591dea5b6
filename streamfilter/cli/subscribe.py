"""`streamfilter subscribe`."""

import sys
from typing import Annotated, Literal

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.interrupt import until_interrupted
from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.cli.since import since_option
from streamfilter.cli.terminal import plain
from streamfilter.events import NotificationData
from streamfilter.settings import Settings


@with_settings(KAFKA)
def subscribe(
    settings: Settings,
    mp: Annotated[str | None, typer.Option(metavar="ID", help="The member. [default: all]")] = None,
    since: Annotated[float | None, since_option("Start here. [default: at the oldest kept]")] = None,
    follow: Annotated[bool, typer.Option(help="Wait for new notifications.")] = True,
    format: Annotated[
        Literal["text", "jsonl"] | None, typer.Option(help="[default: text on a terminal, jsonl in a pipe]")
    ] = None,
) -> None:
    """Print a member's notifications as they arrive, without repeats."""
    from streamfilter.filter.subscription import Subscription

    as_text = format == "text" or (format is None and sys.stdout.isatty())
    subscription = Subscription(mp)
    with until_interrupted(), open_bus(settings) as bus:
        topic = bus.topics.notifications_for(mp) if mp else bus.topics.notifications
        with bus.reader(topic, since=since) as reader:
            messages = reader.drain()
            while True:
                for notification, value in subscription.without_repeats(messages):
                    line = _for_people(notification.data).encode() if as_text else value
                    sys.stdout.buffer.write(line + b"\n")
                sys.stdout.buffer.flush()
                if not follow:
                    return
                messages = iter(reader.poll(1))


def _for_people(data: NotificationData) -> str:
    lines = [
        f"{data.mp_id}  {data.score:.2f}  {data.title or '(no title)'}  [{data.document_id}]",
        data.terms and f"    because: {', '.join(data.terms)}",
        data.url and f"    {data.url}",
    ]
    return "\n".join(plain(line) for line in lines if line)
