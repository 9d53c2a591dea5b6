"""Telling email from other files by its first bytes."""

import re
from typing import Literal

OLE = b"\xd0\xcf\x11\xe0"
"""The start of Outlook's files, and of old Word and Excel files."""
MBOX_SEPARATOR = re.compile(rb"(?:\xef\xbb\xbf)?From \S[^\n]{0,300} \d\d?:\d\d[^\n]{0,40}\d{4}[^\n]{0,40}[\r\n]")
BEFORE_HEADERS = b"\xef\xbb\xbf \t\r\n"
_HEADER = re.compile(rb"([A-Za-z][\w.-]*):[^\n]*\n(?:[ \t][^\n]*\n)*")
_TRANSPORT = {b"received", b"return-path", b"delivered-to", b"message-id", b"mime-version", b"content-type"}
_OUTLOOK_STREAM = "__substg1.0_".encode("utf-16-le")


def mail_format(head: bytes, suffix: str) -> Literal["mime", "mbox", "outlook"] | None:
    """The kind of mail file that this is. A memo that starts with From, To and Subject is none."""
    if head.startswith(OLE):
        return "outlook" if suffix == ".msg" or _OUTLOOK_STREAM in head else None
    head = re.sub(rb"\r\n?", b"\n", head.lstrip(BEFORE_HEADERS))
    separator = MBOX_SEPARATOR.match(head)
    names, position = [], separator.end() if separator else 0
    while header := _HEADER.match(head, position):
        names.append(header[1].lower())
        position = header.end()
    if separator:
        return "mbox" if names else None
    # A server's own headers may fill the head before From comes.
    transport = sum(name in _TRANSPORT for name in names)
    return "mime" if (names and suffix == ".eml") or transport + (b"from" in names) >= 2 else None
