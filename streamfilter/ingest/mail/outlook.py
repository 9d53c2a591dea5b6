"""Outlook's `.msg` files: a compound file with a stream for each property, as [MS-OXMSG] describes."""

import datetime as dt
import io
import re
import struct
from itertools import count
from typing import IO, Any

import olefile

from streamfilter.errors import RecordError
from streamfilter.ingest.limits import MAX_MESSAGE_BYTES, read_whole
from streamfilter.ingest.mail.message import Attachment, Body, Message, check_parts
from streamfilter.ingest.mail.mime import read_mime

_CLASS, _SUBJECT, _HEADERS, _MESSAGE_ID = "001A", "0037", "007D", "1035"
_TEXT, _RICH_TEXT, _HTML = "1000", "1009", "1013"
_DATA, _SHORT_NAME, _LONG_NAME, _DISPLAY_NAME, _MEDIA_TYPE, _CONTENT_ID = "3701", "3704", "3707", "3001", "370E", "3712"
_SUBMITTED, _DELIVERED, _MESSAGE_CODE_PAGE, _INTERNET_CODE_PAGE = 0x0039, 0x0E06, 0x3FFD, 0x3FDE
_UNICODE, _EIGHT_BIT, _BINARY, _OBJECT = "001F", "001E", "0102", "000D"
_ATTACHMENT = "__attach_version1.0_#"
_CODE_PAGES = {
    20127: "cp1252",
    20866: "koi8-r",
    21866: "koi8-u",
    28591: "cp1252",
    **{28590 + part: f"iso8859-{part}" for part in (*range(2, 10), 13, 15)},
    **dict.fromkeys((50220, 50221, 50222), "iso2022-jp-ext"),
    51932: "euc-jp",
    51949: "cp949",
    54936: "gb18030",
    65001: "utf-8",
}
"""Those that Python does not know as `cp` and the number."""
_EPOCH = dt.datetime(1601, 1, 1, tzinfo=dt.UTC)
_MOST_STREAMS = 100_000


def read_outlook(stream: IO[bytes]) -> Message:
    content = read_whole(stream, MAX_MESSAGE_BYTES)
    if content.count("__substg1.0_".encode("utf-16-le")) > _MOST_STREAMS:
        raise RecordError(f"it has more than the limit of {_MOST_STREAMS:,} properties")
    try:
        with olefile.OleFileIO(io.BytesIO(content), raise_defects=olefile.DEFECT_INCORRECT) as file:
            return _Reader(file, len(content)).message(file.root, [])
    except OSError as error:
        raise RecordError(f"it is damaged or cut short: {error}") from None


class _Reader:
    def __init__(self, file: Any, size: int) -> None:
        self._file, self._unread, self._parts = file, size, count(1)

    def message(self, storage: Any, path: list[str]) -> Message:
        """The message in a storage: the file's root, or an attachment's."""
        if (listed := self._stream(storage, path, "__properties_version1.0")) is None:
            raise RecordError("it is not an Outlook message")
        listed = listed[24 if path else 32 :]
        entries = struct.iter_unpack("<HHIQ", listed[: min(len(listed) // 16, 2**16) * 16])
        numbers = {key: value for _, key, _, value in entries}
        internet = _codec(numbers.get(_INTERNET_CODE_PAGE))
        encoding = _codec(numbers.get(_MESSAGE_CODE_PAGE)) or (internet if internet != "utf-8" else None) or "cp1252"

        def text(key: str) -> str:
            return self._text(storage, path, key, encoding)

        # Only the headers keep the sender's time zone.
        header = re.search(r"^Date:(.*)", text(_HEADERS), re.IGNORECASE | re.MULTILINE)
        ticks = numbers.get(_SUBMITTED) or numbers.get(_DELIVERED)
        stamp = (_EPOCH + dt.timedelta(microseconds=ticks // 10)).isoformat() if ticks and ticks < 2**61 else ""
        message = Message(text(_SUBJECT), header[1].strip() if header else stamp, text(_MESSAGE_ID))
        if html := self._property(storage, path, _HTML, _BINARY):
            message.bodies.append(Body(html.rstrip(b"\0"), internet, is_html=True))
        elif words := text(_HTML):
            message.bodies.append(Body(words.encode(), "utf-8", is_html=True))
        elif words := text(_TEXT):
            message.bodies.append(Body(words.encode(), "utf-8"))
        elif _stream_name(_RICH_TEXT, _BINARY) in storage.kids_dict:
            message.attachments.append(Attachment("", RecordError("its text is rich text alone: save it as .eml")))
        for inner in storage.kids:
            if inner.name.startswith(_ATTACHMENT):
                check_parts(next(self._parts), len(path) // 2)
                self._attach(message, inner, [*path, inner.name], encoding)
        if ".smime" in text(_CLASS).lower():
            _unwrap_signed(message)
        return message

    def _attach(self, message: Message, storage: Any, path: list[str], encoding: str) -> None:
        def text(key: str) -> str:
            return self._text(storage, path, key, encoding)

        name = text(_LONG_NAME) or text(_SHORT_NAME) or text(_DISPLAY_NAME)
        if text(_MEDIA_TYPE).startswith("image/") and text(_CONTENT_ID):
            return
        inner = storage.kids_dict.get(_stream_name(_DATA, _OBJECT))
        if inner and "__properties_version1.0" in inner.kids_dict:
            message.attachments.append(Attachment(name, self.message(inner, [*path, inner.name])))
        elif (content := self._property(storage, path, _DATA, _BINARY)) is not None:
            message.attachments.append(Attachment(name, content))
        elif not inner:  # else it is a picture or another object in the text
            message.attachments.append(Attachment(name, RecordError("it is a link to a file: attach the file itself")))

    def _text(self, storage: Any, path: list[str], key: str, encoding: str) -> str:
        wide = self._property(storage, path, key, _UNICODE)
        if wide is not None:
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        return (self._property(storage, path, key, _EIGHT_BIT) or b"").decode(encoding).rstrip("\0")

    def _property(self, storage: Any, path: list[str], key: str, kind: str) -> bytes | None:
        return self._stream(storage, path, _stream_name(key, kind))

    def _stream(self, storage: Any, path: list[str], name: str) -> bytes | None:
        if (entry := storage.kids_dict.get(name)) is None:
            return None
        self._unread -= entry.size
        if self._unread < 0:
            raise RecordError("it is damaged: its parts are larger than the file")
        content: bytes = self._file.openstream([*path, name]).read() if entry.size else b""
        return content


def _stream_name(key: str, kind: str) -> str:
    return f"__substg1.0_{key}{kind}".lower()


def _codec(code_page: int | None) -> str | None:
    number = (code_page or 0) % 2**32
    return _CODE_PAGES.get(number, f"cp{number}") if number else None


def _unwrap_signed(message: Message) -> None:
    """Outlook keeps a signed or encrypted message as MIME, in a single attachment."""
    content = next((found.content for found in message.attachments if isinstance(found.content, bytes)), b"")
    if not content[:100].lower().startswith((b"content-", b"mime-", b"received", b"x-")):
        content = b"Content-Type: application/pkcs7-mime\n\n"
    signed = read_mime(io.BytesIO(content))
    message.bodies, message.attachments = signed.bodies, signed.attachments
