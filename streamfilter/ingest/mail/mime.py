"""Email as it travels, and as `.eml` files hold it."""

import base64
import email
import re
from email import errors
from email.message import EmailMessage
from email.policy import EmailPolicy
from itertools import count
from typing import IO, Any

from streamfilter.errors import RecordError
from streamfilter.ingest.limits import MAX_MESSAGE_BYTES, MAX_MESSAGE_LINES, read_whole
from streamfilter.ingest.mail.message import ENCRYPTED, Attachment, Body, Message, check_parts
from streamfilter.ingest.mail.recognition import BEFORE_HEADERS
from streamfilter.ingest.strings import codec_of

_LONGEST_HEADER = 2000
_NOT_PAPERS = re.compile(r"application/(x-)?(pkcs7|pgp)-signature|text/((x-)?vcard|calendar)|message/\S*(status|notif)")
_UNREADABLE = {
    "multipart/encrypted": ENCRYPTED,
    "application/pkcs7-mime": ENCRYPTED,
    "application/x-pkcs7-mime": ENCRYPTED,
    "application/ms-tnef": "Outlook packed it as winmail.dat: ask the sender to send HTML or plain text, not rich text",
}
_CUT_SHORT = (
    errors.CloseBoundaryNotFoundDefect,
    errors.StartBoundaryNotFoundDefect,
    errors.NoBoundaryInMultipartDefect,
)


class _Policy(EmailPolicy):
    """Headers as plain strings. Python's strict parsers take quadratic time, and cut an unquoted name at a space."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return re.sub("[\r\n]", "", value[:_LONGEST_HEADER]).strip()


def _decoded(header: str) -> str:
    """A header's text, without the encodings of RFC 2047."""
    return str(EmailPolicy().header_factory("Subject", header)).strip()


def read_mime(stream: IO[bytes]) -> Message:
    content = read_whole(stream, MAX_MESSAGE_BYTES).lstrip(BEFORE_HEADERS)
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_MESSAGE_LINES:
        raise RecordError(f"it has more than the limit of {MAX_MESSAGE_LINES:,} lines")
    parts = count(1)

    class Part(EmailMessage):
        depth = 0

        def attach(self, payload: Any) -> None:
            payload.depth = self.depth + 1
            check_parts(next(parts), payload.depth)
            super().attach(payload)

    return _message(email.message_from_bytes(content, Part, policy=_Policy()))


def _message(root: Any) -> Message:
    subject, sent, message_id = (_decoded(root.get(name, "")) for name in ("Subject", "Date", "Message-ID"))
    message = Message(subject, sent, message_id)
    _add(root, message, with_text=True)
    return message


def _add(part: Any, message: Message, *, with_text: bool, cut_short: bool = False) -> None:
    """Add a part to the message's own text or to its attachments."""
    kind, name = part.get_content_type(), _decoded(part.get_filename(""))
    cut_short |= any(isinstance(defect, _CUT_SHORT) for defect in part.defects)
    if kind in _UNREADABLE:
        message.attachments.append(Attachment(name, RecordError(_UNREADABLE[kind])))
    elif kind.startswith("multipart/") and part.is_multipart():
        inner = part.get_payload()
        # Alternatives say the same, and the last says it best. Any of them may hold the attachments.
        best = next(filter(_has_text, reversed(inner)), None) if kind == "multipart/alternative" else None
        for one in inner:
            wanted = with_text and (best is None or best is one)
            _add(one, message, with_text=wanted, cut_short=cut_short and one is inner[-1])
    elif cut_short:
        message.attachments.append(Attachment(name, RecordError("the message is cut short")))
    elif _NOT_PAPERS.match(kind) or (kind.startswith("image/") and part.get_content_disposition() != "attachment"):
        pass
    elif part.is_multipart():
        inner = part.get_payload(0)
        # The standard forbids encoding a forwarded message, so the parser took the base64 for its text.
        encoded = part.get("Content-Transfer-Encoding", "").lower() == "base64"
        forwarded = base64.b64decode(inner.get_payload()) if encoded else _message(inner)
        message.attachments.append(Attachment(name, forwarded))
    elif not _is_text(part):
        message.attachments.append(Attachment(name, _content(part), codec_of(part.get_content_charset())))
    elif with_text:
        content = _content(part)
        if isinstance(content, RecordError):
            message.attachments.append(Attachment(name, content))
        else:
            body = Body(_unflowed(content, part), codec_of(part.get_content_charset()), kind == "text/html")
            message.bodies.append(body)


def _is_text(part: Any) -> bool:
    inline = part.get_content_disposition() != "attachment" and not part.get_filename()
    return inline and part.get_content_type() in ("text/plain", "text/html")


def _has_text(part: Any) -> bool:
    return any(_is_text(inner) and inner.get_payload(decode=True).strip() for inner in part.walk())


def _content(part: Any) -> bytes | RecordError:
    content: bytes = part.get_payload(decode=True)
    # Given such base64, Python returns it undecoded.
    damaged = any(isinstance(defect, errors.InvalidBase64LengthDefect) for defect in part.defects)
    return RecordError("it is damaged or cut short: its base64 cannot be decoded") if damaged else content


def _unflowed(text: bytes, part: Any) -> bytes:
    """The text without the line ends that the sender's program added (RFC 3676)."""
    if str(part.get_param("format", "")).lower() != "flowed":
        return text
    space = b"" if str(part.get_param("delsp", "")).lower() == "yes" else b" "
    return re.sub(rb"(?<!\n--) \r?\n(?![\r\n])(?:>+ ?| )?", space, text)
