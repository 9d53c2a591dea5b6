"""An mbox file: messages one after another."""

import io
from collections.abc import Iterator
from typing import IO

from streamfilter.ingest.limits import MAX_MESSAGE_BYTES, MB
from streamfilter.ingest.mail.recognition import BEFORE_HEADERS, MBOX_SEPARATOR


def messages_in(stream: IO[bytes]) -> Iterator[bytes]:
    """Each message in turn. One that is too large is cut just past the limit, for its reader to refuse."""
    message = bytearray()
    lines = io.TextIOWrapper(stream, "latin-1", newline="")  # only to know every kind of line end
    while line := lines.readline(MB).encode("latin-1"):
        if line[0] in b"F\xef" and MBOX_SEPARATOR.match(line):
            if message.strip(BEFORE_HEADERS):
                yield bytes(message)
            message.clear()
        elif len(message) <= MAX_MESSAGE_BYTES:
            message += line[1:] if line[0] == ord(">") and line.lstrip(b">").startswith(b"From ") else line
    if message:
        yield bytes(message)
