"""The sizes past which input is refused. Each is well above what a parliament publishes."""

from collections.abc import Iterable
from typing import IO, AnyStr

from streamfilter.errors import RecordError
from streamfilter.events import MAX_RECORD_BYTES
from streamfilter.ingest.strings import one_line

MB = 2**20

MAX_FILE_BYTES = 256 * MB
"""For a file that is read whole: PDF, DOCX, ODT, a workbook, one JSON value. Streamed formats have no limit."""
MAX_MARKUP_BYTES = 64 * MB
"""For a web page, a bill, a feed or a text file, and for the XML inside DOCX and ODT."""
MAX_SITTING_BYTES, MAX_SITTING_TAGS = 16 * MB, 200_000
"""For one sitting of the Bundestag or of the Canadian House of Commons, which is read whole."""
MAX_UPLOAD_BYTES = 256 * MB
"""For the body of one HTTP request."""
MAX_TAGS = 3_000_000
"""Tags and attributes of XML that is held whole: a bill or a feed."""
MAX_PAGES = 5000
MAX_PDF_LINES = 1_000_000
WORKER_BYTES = 1536 * MB
WORKER_SECONDS = 120
"""Of processor time, for the text of a whole PDF or the picture of one page."""
MAX_OCR_PAGES = 200
OCR_PAGE_SECONDS = 120
MAX_MESSAGE_BYTES = 64 * MB
"""For one email. An mbox file streams, and has no limit."""
MAX_MESSAGE_LINES = 2_000_000
MAX_MESSAGE_PARTS = 1000
MAX_MESSAGE_DEPTH = 20
MAX_JSON_FEED_BYTES = 16 * MB
FETCH_SECONDS = 30
"""For a feed, and for a page that it links to."""
MAX_SHEET_CELLS = 50_000_000
MAX_LAYERS = 6
"""Of compression and archives, one inside another. A .tar.gz is two."""
MAX_ARCHIVE_FILES = 500_000
MAX_EXPANSION = 200
"""How many times its size a file may unpack to, once past `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 256 * MB


def read_whole(stream: IO[AnyStr], limit: int) -> AnyStr:
    """All of a stream's content. Raises `RecordError` if it is longer than the limit."""
    if len(content := stream.read(limit + 1)) > limit:
        raise RecordError(f"it is larger than the limit of {limit // MB} MB for its format")
    return content


def check_tags(xml: bytes) -> None:
    """Raise `RecordError` if this XML is past `MAX_TAGS`. Each costs far more memory than its bytes."""
    if xml.count(b"<") - xml.count(b"</") + xml.count(b"=") > MAX_TAGS:
        raise RecordError(f"it has more than the limit of {MAX_TAGS:,} tags and attributes")


def check_text(characters: int) -> None:
    """Raise `RecordError` if so much text cannot fit in a record."""
    if characters > MAX_RECORD_BYTES:
        raise RecordError(f"its text is over the limit of {MAX_RECORD_BYTES // MB} MB")


def bounded_lines(lines: Iterable[str]) -> list[str]:
    """The lines that hold something, each with single spaces. It stops as soon as they are too much for a record."""
    kept, size = [], 0
    for line in lines:
        if line := line.strip():
            check_text(len(line))
            kept.append(line := one_line(line))
            check_text(size := size + len(line) + 1)
    return kept
