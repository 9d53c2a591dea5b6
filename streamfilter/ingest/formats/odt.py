"""OpenDocument texts as they would be printed, with tracked changes accepted."""

import zipfile
from collections.abc import Iterator

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.markup import parse_into
from streamfilter.ingest.office_styles import Style, Styles
from streamfilter.ingest.sources import Source
from streamfilter.ingest.text_collector import BREAK, Attributes, TextCollector, attribute, lines_in

DESCRIPTION = "an OpenDocument text"
_NOT_TEXT = {"tracked-changes", "annotation", "note-citation", "binary-data", "scripts", "forms", "master-styles"}
_CHARACTERS = {"line-break": BREAK, "s": b" ", "tab": b" "}


def documents(source: Source, context: Context) -> Iterator[Row]:
    content = _Content()
    with zipfile.ZipFile(source.stream) as package:
        if "content.xml" not in package.namelist():
            raise RecordError("it is damaged: it has no content.xml")
        for part in filter(package.namelist().__contains__, ("styles.xml", "content.xml")):
            parse_into(content, package.open(part))
    yield file_document(source, context, lines_in(content.text + content.notes), title=content.title)


class _Content(TextCollector):
    """The styles, and then the text. Notes are kept apart, so that they cut no sentence in two."""

    def __init__(self) -> None:
        super().__init__()
        self.title: str | None = None
        self.notes = bytearray()
        self._styles, self._style = Styles(), Style()
        self._paragraphs: list[tuple[int, bool]] = []
        """Where each open paragraph starts, and whether it is the title."""
        self._hidden_depth = 0
        """Of the paragraph that a field has hidden."""

    def enter(self, name: str, attributes: Attributes) -> bool:
        if name in ("p", "h", "span"):
            style = attribute(attributes, "style-name")
            if any(self._styles.effects(style).values()):
                return False
            if name != "span":
                self.text += BREAK
                self._paragraphs.append((len(self.text), self._styles.is_title(style)))
        elif name in _CHARACTERS:
            self.text += _CHARACTERS[name]
        elif name == "note" and "note" not in self.path:
            self.text, self.notes = self.notes, self.text
        elif name in ("style", "default-style", "text-properties"):
            self._read_style(name, attributes)
        elif name in ("hidden-text", "hidden-paragraph", "section"):
            hidden = attribute(attributes, "is-hidden") == "true" or attribute(attributes, "display") == "none"
            if hidden and name == "hidden-paragraph":
                self._hidden_depth = len(self._paragraphs)
            return not hidden
        elif name in ("title", "desc"):  # a field, or a picture's description
            return self.path[-1:] != ["frame"]
        return name not in _NOT_TEXT

    def leave(self, name: str) -> None:
        if name in ("p", "h"):
            hidden, (start, is_title) = len(self._paragraphs) == self._hidden_depth, self._paragraphs.pop()
            if hidden:
                del self.text[start:]
                self._hidden_depth = 0
            if is_title and not self.title:
                self.title = " ".join(lines_in(self.text[start:]))
            self.text += BREAK
        elif name == "note" and "note" not in self.path:
            self.text, self.notes = self.notes, self.text

    def characters(self, text: str) -> None:
        if self._paragraphs:
            self.text += text.encode()

    def _read_style(self, name: str, attributes: Attributes) -> None:
        if name != "text-properties":
            key, parent = attribute(attributes, "name"), attribute(attributes, "parent-style-name")
            self._style = self._styles.add(key, Style("" if "automatic-styles" in self.path else key, parent))
        elif self.path[-1:] == ["style"]:
            if display := attribute(attributes, "display"):
                self._style.effects["hidden"] = display == "none"
            if line := attribute(attributes, "text-line-through-style"):
                self._style.effects["struck"] = line != "none"
