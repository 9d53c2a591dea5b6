"""The sizes past which input is refused. Each is well above what a parliament publishes."""

from typing import IO, AnyStr

from streamfilter.errors import RecordError

MB = 2**20

MAX_FILE_BYTES = 256 * MB
"""For a file that is read whole: PDF, DOCX, ODT, a workbook, one JSON value. Streamed formats have no limit."""
MAX_MARKUP_BYTES = 64 * MB
"""For a web page, a bill, a feed or a text file, and for the XML inside DOCX and ODT."""
MAX_SITTING_BYTES = 16 * MB
"""For one sitting of the Bundestag or of the Canadian House of Commons, which is read whole."""
MAX_UPLOAD_BYTES = 256 * MB
"""For the body of one HTTP request."""
MAX_PAGES = 5000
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
