"""How fast `convert` reads each format of document, and how its memory grows.

    python -m benchmarks.documents

Each file is invented, and holds about 1 MB of text, then 10 MB. Speed is the added megabytes of text over the added CPU
time of the whole command, so start-up does not count. Scans are measured by the page, if Tesseract is installed.
"""

import json
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.ingest import convert
from streamfilter.cli.terminal import print_table
from tests.ingest.emails import compound_file, mail, mbox, outlook_message
from tests.ingest.files import pdf, rss, zipped
from tests.ingest.printed import scanned

SMALL_MB, LARGE_MB = 1, 10
LINE = "The warden must inspect weir {} on the river each autumn, and report on it."


def _each(template: str, lines: list[str]) -> str:
    return "".join(map(template.format, lines))


def _groups(lines: list[str]) -> list[list[str]]:
    return [lines[start : start + 40] for start in range(0, len(lines), 40)]


def _items(lines: list[str]) -> list[tuple[str, str, str]]:
    return [(f"urn:{number}", f"Paper {number}", "\n".join(group)) for number, group in enumerate(_groups(lines))]


def _docx(lines: list[str]) -> bytes:
    body = _each("<w:p><w:r><w:rPr><w:b/></w:rPr><w:t>{}</w:t></w:r></w:p>", lines)
    return zipped({"word/document.xml": f'<w:document xmlns:w="w">{body}</w:document>'})


def _odt(lines: list[str]) -> bytes:
    body = _each('<t:p t:style-name="P1">{}</t:p>', lines)
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": f'<c xmlns:t="t">{body}</c>'})


def _json_feed(lines: list[str]) -> bytes:
    items = [{"id": key, "title": title, "content_text": text} for key, title, text in _items(lines)]
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items}).encode()


FORMATS: dict[str, Callable[[list[str]], bytes]] = {
    "PDF": lambda lines: pdf(*_groups(lines)),
    "DOCX": _docx,
    "ODT": _odt,
    "HTML": lambda lines: ("<html>" + _each('<p class="clause">{}</p>', lines)).encode(),
    "Markdown": lambda lines: ("# Weirs\n" + _each("\n{}\n", lines)).encode(),
    "RSS": lambda lines: rss(*_items(lines)),
    "JSON Feed": _json_feed,
    ".eml": lambda lines: bytes(mail("Weirs", "Attached.", [("weirs.txt", "\n".join(lines).encode())])),
    "mbox": lambda lines: mbox(*(mail(title, text) for _, title, text in _items(lines))),
    ".msg": lambda lines: compound_file(outlook_message("Weirs", "\n".join(lines))),
}


def write(name: str, size: int, path: Path) -> None:
    """A file with this many megabytes of text, or a scan of this many pages."""
    lines = [LINE.format(number) for number in range(size * 10**6 // 80)]
    path.write_bytes(scanned(pdf(*_groups(lines)[:size])) if name == "scan" else FORMATS[name](lines))


def measure(name: str, size: int, scratch: str) -> tuple[float, float]:
    path = Path(scratch, "paper.msg")  # the name counts only for Outlook's files
    with ProcessPoolExecutor(1) as pool:  # a command inherits its parent's peak memory
        pool.submit(write, name, size, path).result()
    return convert(path, "documents")


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in FORMATS:
            (start, low), (end, high) = (measure(name, size, scratch) for size in (SMALL_MB, LARGE_MB))
            rows.append([name, f"{(LARGE_MB - SMALL_MB) / (end - start):.1f}", f"{low:.0f}", f"{high:.0f}"])
        print_table(["Format", "MB of text a second", f"Peak MB at {SMALL_MB} MB", f"Peak MB at {LARGE_MB} MB"], rows)
        if shutil.which("tesseract"):
            one, four = (measure("scan", pages, scratch)[0] for pages in (1, 4))
            print(f"OCR: {(four - one) / 3:.1f} s a page")


if __name__ == "__main__":
    main()
