"""An email's own text. Its attachments come as files of their own."""

from collections.abc import Iterator

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.dates import local_day
from streamfilter.ingest.html_page import shown_text
from streamfilter.ingest.limits import bounded_lines
from streamfilter.ingest.mail.message import Body
from streamfilter.ingest.report import Skip
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import digest, each_line, one_line

DESCRIPTION = "an email's own text"


def documents(source: Source, context: Context) -> Iterator[Row]:
    message = source.message
    assert message
    text = "\n".join(bounded_lines(line for body in message.bodies for line in each_line(_text(body, context))))
    subject = one_line(message.subject[:1000])
    if not text and (message.attachments or not subject):
        raise Skip("an email with no text of its own")
    day = local_day(message.sent, context.options.time_zone)
    # Some senders give every message one id, and some give none.
    marks = (message.message_id[:1000] or (day, "".join(text.split())), subject)
    yield (
        "",
        {
            "id": f"email-{digest(*marks)}",
            "id_kind": "feed",
            "title": subject or None,
            "text": text or None,
            "date": day,
        },
    )


def _text(body: Body, context: Context) -> str:
    encoding = body.encoding or context.options.encoding or "utf-8-sig"
    try:
        text = body.content.decode(encoding)
    except LookupError:
        raise RecordError(f"its text is in the unknown encoding {encoding}") from None
    return shown_text(text) if body.is_html else text
