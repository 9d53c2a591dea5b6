"""The readers of file formats, one a module, and the recognition of a file's format.

A reader defines those it can give of `documents`, `interventions` and `roster`, and a `DESCRIPTION` for the message if
it lacks one. Each takes a source and the context, and yields rows. A format whose file is one whole sitting defines
`transcript` in place of the first two. A list of persons adds to `context.people`, and raises `ListOfPersons`.
A module is imported only when a file needs it, so JSON Lines needs no extra.
"""

import re
from importlib import import_module
from types import ModuleType

from streamfilter.errors import RecordError, needs_extra
from streamfilter.ingest.columns import looks_like_table
from streamfilter.ingest.context import Context
from streamfilter.ingest.mail.recognition import OLE
from streamfilter.ingest.report import Skip, WrongKindOfFile
from streamfilter.ingest.sources import Source

_BY_ROOT = {
    "akomantoso": "akoma_ntoso",
    "dbtplenarprotokoll": "bundestag",
    "debates": "theyworkforyou",
    "feed": "feed",
    "hansard": "canada",
    "html": "html",
    "iniciativa_completa": "andalusia",
    "listorg": "persons",
    "listperson": "persons",
    "members": "publicwhip_members",
    "ministers": "publicwhip_members",
    "particdesc": "persons",
    "people": "publicwhip_members",
    "publicwhip": "theyworkforyou",
    "rdf": "feed",
    "rss": "feed",
    "tei": "parlamint",
    "teicorpus": "parlamint",
}
_PARLAMINT_PARTS = ("taxonomy", "listrelation")
_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "table", ".tsv": "table", ".md": "text"}
_HTML_STARTS = re.compile(r"head|body|meta|title|link|script|style|div|p|h[1-6]|article|main|section|table|span|ul|nav")
_NOT_ELEMENTS = re.compile(r"<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)|<!ENTITY\s[^\"'>]*(?:\"[^\"]*\"|'[^']*')", re.DOTALL)
_ELEMENT = re.compile(r"<(?:[\w.-]+:)?([A-Za-z_][\w.-]*)[\s/>]")
_JSON = re.compile(r"\s*(\{|\[[\s\[]*(\{|\]\s*\Z|\Z))")
_JSON_LINE = re.compile(r'^\{".*\}\s*$', re.MULTILINE)
_JSON_FEED = re.compile(
    r'[^{[]*\{.*?(?:"version"\s*:\s*"https?:[\\/]+jsonfeed\.org|"items"\s*:\s*\[.*"content_(?:html|text)"\s*:)',
    re.DOTALL,
)
_XLS_START = re.compile(rb"\A(?:.{512})+?\x09\x08\x10\x00\x00\x06\x05\x00", re.DOTALL)
"""A workbook's first record, at the start of a sector."""


def format_of(source: Source, context: Context) -> ModuleType:
    """The module that reads this source."""
    name = source.format or _recognise(source, context)
    if name == "jsonl" and _JSON_FEED.match(source.head.replace(b"\0", b"").decode(errors="replace")):
        name = "json_feed"
    if name == "binary":
        raise WrongKindOfFile("it is in no format that streamfilter reads")
    with needs_extra("formats"):
        return import_module(f"{__name__}.{name}")


def _recognise(source: Source, context: Context) -> str:
    suffix = source.name.suffix.lower()
    if source.head.lstrip().startswith(b"%PDF-"):
        return "pdf"
    if source.head.startswith(OLE) and (suffix == ".xls" or _XLS_START.search(source.head)):
        return "workbook"
    if source.head.startswith((OLE, b"{\\rtf")):
        raise RecordError("it is an old or password-protected Office file: save it as DOCX, XLSX or PDF")
    # Every mark that is looked for is ASCII, so dropping the zeros lets UTF-16 be recognised too.
    head = source.head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode(errors="replace")
    if not head.strip() and not source.head.strip(b"\xef\xbb\xbf \t\r\n"):
        raise Skip("an empty file")
    if _JSON.match(head):
        return "jsonl"
    if suffix != ".md" and head.lstrip().startswith("<") and (markup := _markup(head, suffix)):
        return markup
    if source.name.match("ParlaMint-*") and suffix in (".tsv", ".txt", ".conllu", ".vert"):
        raise WrongKindOfFile("a file derived from a ParlaMint corpus: use the corpus's TEI files")
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if not head or len(re.findall(r"[\x01-\x08\x0e-\x1a]", head)) > len(head) / 20:
        if suffix in (".pdf", ".docx", ".odt", ".xlsx", ".zip", ".gz", ".xz", ".xml"):
            raise RecordError(f"it is damaged: its content is not that of a {suffix} file")
        return "binary"
    if suffix != ".txt" and _JSON_LINE.search(head):
        return "jsonl"
    return "table" if looks_like_table(head, context) else "jsonl" if suffix == ".json" else "text"


def _markup(head: str, suffix: str) -> str | None:
    if re.search(r"<!DOCTYPE\s+html", head[:1000], re.IGNORECASE):
        return "html"
    element = _ELEMENT.search(_NOT_ELEMENTS.sub("", head)) or re.search(r"<!DOCTYPE\s+(\w+)", head)
    root = element[1].lower() if element else ""
    if root in _BY_ROOT:
        return _BY_ROOT[root]
    if root in _PARLAMINT_PARTS:
        raise Skip("a part of a ParlaMint corpus that holds no speech")
    if suffix in (".html", ".htm") or _HTML_STARTS.fullmatch(root):
        return "html"
    if suffix in (".xml", ".rng", ".xsd") or head.lstrip().startswith("<?xml"):
        raise WrongKindOfFile(f"XML that starts with <{root}> is in no format that streamfilter reads")
    return None
