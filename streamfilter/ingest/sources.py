"""Opening the inputs: folders are walked, and archives unpacked without writing their members to disk."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from streamfilter.errors import RecordError, StreamfilterError, needs_extra
from streamfilter.ingest.limits import FREE_EXPANSION_BYTES, MAX_ARCHIVE_FILES, MAX_EXPANSION, MAX_LAYERS, MB
from streamfilter.ingest.mail.mbox import messages_in
from streamfilter.ingest.mail.message import Message
from streamfilter.ingest.mail.recognition import mail_format
from streamfilter.ingest.report import Report, Skip, WrongKindOfFile, wrong_encoding
from streamfilter.ingest.strings import VERSION_MARK

HEAD_BYTES = 16384
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_PACKAGES = {"word/document.xml": "docx", "xl/workbook.xml": "workbook"}
_WORD_TYPE = re.compile(rb"(?:wordprocessingml|ms-word)\.(?:document|template)[\w.]*\.main\+xml")
_BLANK = b" \t\r\n"
_OPEN_DOCUMENTS = {b"text": "odt", b"spreadsheet": "workbook"}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile)


class Upload(NamedTuple):
    """A file that has no path."""

    name: str
    stream: IO[bytes]
    format: str | None = None
    """Read it with this module of `formats`, whatever it looks like."""
    encoding: str | None = None
    """What the server that sent it said."""


Input = str | os.PathLike[str] | Upload
"""A file, a folder, an archive, `-` for standard input, or an open stream."""


@dataclass
class Source:
    """One file's content. It can be read only until the next source is taken."""

    place: str
    """Where to find it, for messages."""
    name: PurePosixPath
    stream: IO[bytes]
    head: bytes
    """The stream's first bytes, still unread. If those are all blank, it starts at the first that are not."""
    named: bool
    """The user gave this very file, not a folder or an archive that holds it."""
    path: Path | None = None
    format: str | None = None
    """If it is known already, as for a ZIP file that makes one document or workbook."""
    encoding: str | None = None
    """What the email or the server that brought it said."""
    message: Message | None = None
    """The email that this is the text of, or is attached to."""

    def at(self, location: int | str) -> str:
        return place_of(self.place, location)


def place_of(file: str, location: int | str) -> str:
    """`file:12` for a line number, or `file, sheet 2` for any other location."""
    return f"{file}:{location}" if isinstance(location, int) else f"{file}, {location}" if location else file


@contextmanager
def reporting_errors(report: Report, place: str, named: bool = True) -> Iterator[None]:
    """Report an error in reading one file instead of raising it, so that the other files are still read."""
    try:
        yield
    except RecordError as error:
        harmless = isinstance(error, Skip) or (isinstance(error, WrongKindOfFile) and not named)
        (report.skip if harmless else report.refuse)(place, str(error))
    except UnicodeError as error:
        report.refuse(place, wrong_encoding(getattr(error, "encoding", "text")))
    except _DAMAGE as error:
        report.refuse(place, f"it is damaged or cut short: {error}")
    except (StreamfilterError, OSError):
        raise  # a missing extra or a full disk is not the file's fault
    except Exception as error:
        # Parsers fail in undocumented ways on damaged files. One such file must not stop an import or a service.
        report.refuse(place, f"it could not be read, and may be damaged ({type(error).__name__}: {error})")


class _PeekedStream(io.RawIOBase):
    """A stream whose first bytes are also kept in `head`, to recognise its format. It counts the bytes read."""

    def __init__(self, inner: Any, count: Callable[[int], None]) -> None:
        self._inner, self._count, self._blank_lines = inner, count, 0
        self.head = self._unread = self._guarded(inner.read, HEAD_BYTES)
        count(len(self.head))
        if len(self.head) == HEAD_BYTES and len(self.head.lstrip(_BLANK + b"\xef\xbb\xbf")) < HEAD_BYTES // 4:
            self._look_past_blanks()

    def _look_past_blanks(self) -> None:
        """Find the head after a long blank start. Of the blanks only the line ends are kept, for line numbers."""
        chunk = self.head.removeprefix(b"\xef\xbb\xbf")
        while chunk and not chunk.strip(_BLANK):
            self._blank_lines += chunk.count(b"\n")
            self._count(len(chunk := self._guarded(self._inner.read, HEAD_BYTES)))
        self._count(len(more := self._guarded(self._inner.read, HEAD_BYTES)))
        self.head, self._unread = (chunk + more).lstrip(b"\r\n"), chunk + more

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._blank_lines:
            lines = min(self._blank_lines, len(buffer))
            buffer[:lines], self._blank_lines = b"\n" * lines, self._blank_lines - lines
            return lines
        if self._unread:
            taken, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
            buffer[: len(taken)] = taken
            return len(taken)
        size: int = self._guarded(self._inner.readinto, buffer)
        self._count(size)
        return size

    @staticmethod
    def _guarded(read: Callable[[Any], Any], argument: Any) -> Any:
        # Only here is an OSError surely the input's fault, and not that of a full disk or a closed pipe.
        try:
            return read(argument)
        except OSError as error:
            raise RecordError(f"it is damaged or cannot be read: {error}") from None


class _Unpacker:
    """Opens one file down to its innermost members, within the limits."""

    def __init__(self, report: Report, advance: Callable[[int], None], size: int) -> None:
        self._report, self._advance, self._size = report, advance, size
        self._packed = self._unpacked = self._members = 0
        self._aborted = False

    def open(
        self, inner: Any, place: str, name: str, named: bool, path: Path | None = None, depth: int = 0
    ) -> Iterator[Source]:
        place, name = (text.encode(errors="replace").decode() for text in (place, name))  # names need not be UTF-8
        with reporting_errors(self._report, place, named):
            if depth > MAX_LAYERS:
                self._abort(f"it lies under more than {MAX_LAYERS} layers of archives and compression")
            raw = _PeekedStream(inner, self._count_unpacked if depth else self._count_packed)
            stream = io.BufferedReader(raw, MB)
            source = Source(place, PurePosixPath(name), stream, raw.head, named, path)
            if opener := next((o for magic, o in _DECOMPRESSORS.items() if raw.head.startswith(magic)), None):
                bare = source.name.stem if source.name.suffix.lower() in (".gz", ".xz", ".bz2") else name
                yield from self.open(opener(stream), place, bare, named, path, depth + 1)
            elif raw.head[257:262] == b"ustar" and b"\0" in raw.head[:265]:
                yield from self._tar(source, depth)
            elif raw.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                yield from self._zip(source, depth)
            elif mail := mail_format(raw.head, source.name.suffix.lower()):
                yield from self._mail(source, mail, depth)
            else:
                yield source

    def _mail(self, source: Source, kind: str, depth: int) -> Iterator[Source]:
        from streamfilter.ingest.mail.mime import read_mime

        if kind == "mime":
            yield from self._message(read_mime(source.stream), source, depth)
        elif kind == "outlook":
            with needs_extra("formats"):
                from streamfilter.ingest.mail.outlook import read_outlook
            yield from self._message(read_outlook(source.stream), source, depth)
        else:
            for number, content in enumerate(messages_in(source.stream), 1):
                if self._aborted:
                    return
                with reporting_errors(self._report, place := source.at(f"message {number}")):
                    one = replace(source, place=place, head=b"", named=False)
                    yield from self._message(read_mime(io.BytesIO(content)), one, depth)

    def _message(self, message: Message, file: Source, depth: int) -> Iterator[Source]:
        """An email's own text, and then its attachments."""
        papers = [attachment for attachment in message.attachments if attachment.is_paper]
        yield replace(file, named=file.named and not papers, format="email", message=message)
        for number, (given, content, encoding) in enumerate(papers, 1):
            name = given.replace("\\", "/").rpartition("/")[2]
            inner = f"{file.place}/{name}" if name else file.at(f"part {number}")
            if isinstance(content, RecordError):
                self._report.refuse(inner, str(content))
            elif isinstance(content, Message):
                yield from self._message(content, replace(file, place=inner, named=False), depth)
            elif not self._aborted:
                for source in self.open(io.BytesIO(content), inner, name, False, None, depth + 1):
                    source.message, source.encoding = source.message or message, source.encoding or encoding
                    yield source

    def _tar(self, source: Source, depth: int) -> Iterator[Source]:
        with tarfile.open(fileobj=source.stream, mode="r|", bufsize=65536) as archive:
            while not self._aborted and (member := archive.next()):
                archive.members.clear()  # type: ignore[attr-defined]  # tarfile would remember every header
                if self._wanted(member.name) and not member.isdir():
                    place = f"{source.place}/{member.name}"
                    if member.isfile():
                        yield from self.open(archive.extractfile(member), place, member.name, False, None, depth + 1)
                    else:
                        self._report.skip(place, "a link or a device in an archive")
        while not self._aborted and source.stream.read(MB):  # a compressed archive's checksum comes last
            pass

    def _zip(self, source: Source, depth: int) -> Iterator[Source]:
        with tempfile.SpooledTemporaryFile(16 * MB) as copy:
            shutil.copyfileobj(source.stream, copy, MB)
            archive = zipfile.ZipFile(copy)
            members = sorted(archive.infolist(), key=lambda member: _oldest_version_first(member.filename))
            self._check_expansion(self._unpacked + sum(member.file_size for member in members))
            if locked := next((member for member in members if member.flag_bits & 1), None):
                raise RecordError(f"{locked.filename} in it needs a password")
            if package := _package(archive):
                copy.seek(0)
                yield Source(source.place, source.name, copy, source.head, source.named, source.path, package)
                return
            for member in members:
                if not self._aborted and self._wanted(member.filename) and not member.is_dir():
                    place = f"{source.place}/{member.filename}"
                    with reporting_errors(self._report, place), archive.open(member) as inner:
                        yield from self.open(inner, place, member.filename, False, None, depth + 1)

    def _wanted(self, name: str) -> bool:
        self._members += 1
        if self._members > MAX_ARCHIVE_FILES:
            self._abort(f"it holds more than the limit of {MAX_ARCHIVE_FILES:,} files")
        return not any(map(is_hidden, PurePosixPath(name).parts))

    def _abort(self, reason: str) -> None:
        """Refuse the current member, and open no more."""
        self._aborted = True
        raise RecordError(reason)

    def _count_packed(self, size: int) -> None:
        self._packed += size
        self._advance(size)

    def _count_unpacked(self, size: int) -> None:
        self._unpacked += size
        self._check_expansion(self._unpacked)

    def _check_expansion(self, size: int) -> None:
        if size > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * max(self._packed, self._size)):
            self._abort(f"it unpacks to more than {MAX_EXPANSION} times its size: unpack it yourself")


def _package(archive: zipfile.ZipFile) -> str | None:
    names = set(archive.namelist())
    if "mimetype" in names:
        with archive.open("mimetype") as declared:
            return _OPEN_DOCUMENTS.get(declared.read(100).strip().rpartition(b".")[2], "binary")
    other = None
    if "[Content_Types].xml" in names:
        with archive.open("[Content_Types].xml") as types:  # Word does not always call its main part document.xml
            other = "docx" if _WORD_TYPE.search(types.read(MB)) else "binary"
    return next((kind for part, kind in _PACKAGES.items() if part in names), other)


def is_hidden(name: str) -> bool:
    """Whether this is a file that operating systems or office programs leave beside the real ones."""
    return name != ".." and (name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini"))


def _oldest_version_first(name: str) -> tuple[object, ...]:
    """The order of names, but with `bill-draft`, `bill`, `bill-v2`, `bill-v10` and `bill-final` in that order."""
    stem = os.path.splitext(name)[0]  # noqa: PTH122 (the folder stays)
    mark = stem[len(bare := stem[:-200] + VERSION_MARK.sub("", stem[-200:])) :].lower()
    return bare, "draft" not in mark, "final" in mark, len(mark), name


def names_in(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[tuple[str, list[str]]]:
    """Each visible folder under a folder, with the visible names in it. Links to folders are not followed."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        yield parent, [name for name in names if not is_hidden(name)]


def files_in(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Every visible file under a folder, in the order of their names."""
    for parent, names in names_in(folder, on_error):
        paths = (Path(parent, name) for name in sorted(names, key=_oldest_version_first))
        yield from (path for path in paths if path.is_file() or not path.exists())


def _expand(inputs: Iterable[Input], report: Report) -> Iterator[tuple[Path | Upload, bool]]:
    for given in inputs:
        if isinstance(given, Upload):
            yield given, True
        elif os.fspath(given) == "-":
            yield Upload("standard input", sys.stdin.buffer), True
        elif (path := Path(given)).is_dir():
            found = list(files_in(path, lambda error: report.refuse(str(error.filename), str(error.strerror))))
            if not found:
                report.skip(str(path), "an empty folder")
            yield from ((file, False) for file in found)
        else:
            yield path, True


def sources(inputs: Iterable[Input], report: Report) -> Iterator[Source]:
    """Each file in the inputs, unpacked. One that cannot be opened is reported."""
    files = list(_expand(inputs, report))
    sizes = [file.stat().st_size if isinstance(file, Path) and file.is_file() else 0 for file, _ in files]
    done, total = 0, sum(sizes) or None

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if report.on_progress:
            report.on_progress(done, total)

    for (file, named), size in zip(files, sizes, strict=True):
        unpacker = _Unpacker(report, advance, size)
        if isinstance(file, Upload):
            for source in unpacker.open(file.stream, file.name, file.name, named):
                source.format, source.encoding = file.format or source.format, source.encoding or file.encoding
                yield source
            continue
        try:
            stream = file.open("rb")
        except OSError as error:
            report.refuse(str(file), f"it cannot be opened: {error.strerror}")
            continue
        with stream:
            yield from unpacker.open(stream, str(file), file.name, named, file)
