"""Word documents as they would be printed, with tracked changes accepted."""

import posixpath
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.markup import parse_into
from streamfilter.ingest.office_styles import Style, Styles
from streamfilter.ingest.sources import Source
from streamfilter.ingest.text_collector import BREAK, Attributes, TextCollector, attribute, lines_in

DESCRIPTION = "a Word document"
_EFFECTS = ("vanish", "strike", "dstrike")
_REMOVED = ("del", "moveFrom")
# A fallback repeats a text box for older programs, and a "Change" holds the formatting from before a tracked change.
_NOT_TEXT = {*_REMOVED, "Fallback", "rPrChange", "pPrChange", "tblStylePr", "rt"}
_CHARACTERS = {"br": BREAK, "cr": BREAK, "tab": b" ", "ptab": b" ", "noBreakHyphen": b"-"}


def documents(source: Source, context: Context) -> Iterator[Row]:
    with zipfile.ZipFile(source.stream) as archive:
        package = _Package(archive)
        main = package.related("").get("officeDocument", "word/document.xml")
        usual = {kind: f"word/{kind}.xml" for kind in ("styles", "footnotes", "endnotes")}
        parts, styles = usual | package.related(main), _StyleSheet()
        package.read(parts["styles"], styles)
        body = _Body(styles.styles)
        if not package.read(main, body):
            raise RecordError(f"it is damaged: it has no {main}")
        package.read(parts["footnotes"], body)
        package.read(parts["endnotes"], body)
    yield file_document(source, context, lines_in(body.text), title=body.title)


class _Package:
    """The parts of an Office file. Programs name them as they please, and record the names in relationships."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._names = archive, {unquote(name).lower(): name for name in archive.namelist()}

    def read(self, part: str, collector: TextCollector) -> bool:
        """Parse a part, if it is there."""
        if name := self._names.get(unquote(part).lower()):
            parse_into(collector, self._archive.open(name))
        return bool(name)

    def related(self, part: str) -> dict[str, str]:
        """The parts that this one refers to, by their kind."""
        folder, name = posixpath.split(part)
        self.read(posixpath.join(folder, "_rels", f"{name}.rels"), found := _Relationships())
        return {kind: posixpath.normpath(posixpath.join(folder, to)).lstrip("/") for kind, to in found.targets.items()}


class _Relationships(TextCollector):
    def __init__(self) -> None:
        super().__init__()
        self.targets: dict[str, str] = {}

    def enter(self, name: str, attributes: Attributes) -> bool:
        self.targets.setdefault(attributes.get("Type", "").rpartition("/")[2], attributes.get("Target", ""))
        return True


def _is_on(attributes: Attributes) -> bool:
    return attribute(attributes, "val") not in ("0", "false", "off")


class _StyleSheet(TextCollector):
    def __init__(self) -> None:
        super().__init__()
        self.styles, self._style = Styles(), Style()

    def enter(self, name: str, attributes: Attributes) -> bool:
        if name == "style":
            self._style = self.styles.add(attribute(attributes, "styleId"), Style())
        elif name == "name":
            self._style.name = attribute(attributes, "val")
        elif name == "basedOn":
            self._style.parent = attribute(attributes, "val")
        elif name in _EFFECTS:
            self._style.effects[name] = _is_on(attributes)
        return name not in _NOT_TEXT


class _Paragraph:
    def __init__(self, start: int) -> None:
        self.start, self.is_title, self.joins_next = start, False, False
        self.effects: dict[str, bool] = {}


class _Body(TextCollector):
    """The text of the main part and of the notes."""

    def __init__(self, styles: Styles) -> None:
        super().__init__()
        self.title: str | None = None
        self._styles = styles
        self._paragraphs = [_Paragraph(0)]  # a text box nests them
        self._run: dict[str, bool] = {}

    def enter(self, name: str, attributes: Attributes) -> bool:
        paragraph = self._paragraphs[-1]
        if name == "r":
            self._run = paragraph.effects
        elif name == "p":
            self.text += BREAK if len(self._paragraphs) > 1 else b""
            self._paragraphs.append(_Paragraph(len(self.text)))
        elif name == "pStyle":
            style = attribute(attributes, "val")
            paragraph.effects, paragraph.is_title = self._styles.effects(style), self._styles.is_title(style)
        elif (parents := self.path[-2:]) == ["r", "rPr"]:
            if name == "rStyle":
                self._run = self._run | self._styles.effects(attribute(attributes, "val"))
            elif name in _EFFECTS:
                self._run = self._run | {name: _is_on(attributes)}
        elif parents == ["pPr", "rPr"]:
            paragraph.joins_next |= name in _REMOVED  # the paragraph's mark was deleted
        elif parents[-1:] == ["r"] and name != "rPr":
            if any(self._run.values()):
                return False
            self.text += _CHARACTERS.get(name, b"")
        return name not in _NOT_TEXT

    def leave(self, name: str) -> None:
        if name == "p":
            paragraph = self._paragraphs.pop()
            if paragraph.is_title and not self.title:
                self.title = " ".join(lines_in(self.text[paragraph.start :]))
            self.text += b"" if paragraph.joins_next else BREAK
        elif name in ("tc", "body", "footnote", "endnote"):
            self.text += BREAK

    def characters(self, text: str) -> None:
        if self.path[-1] == "t":  # other elements hold field codes and measurements
            self.text += text.encode()
