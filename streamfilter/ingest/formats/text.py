"""Plain text and Markdown."""

import re
from collections.abc import Iterator

from streamfilter.ingest.columns import explain_missing, find_separator
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, bounded_lines, read_whole
from streamfilter.ingest.report import WrongKindOfFile
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import each_line

DESCRIPTION = "text"
_FRONT_MATTER = re.compile(r"---\n(.{0,5000}?)\n---\n", re.DOTALL)


def documents(source: Source, context: Context) -> Iterator[Row]:
    text = read_whole(context.text(source), MAX_MARKUP_BYTES)
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff\n")
    if source.name.suffix.lower() not in (".md", ".markdown") and not text.startswith(("# ", "---\n")):
        yield file_document(source, context, bounded_lines(each_line(text)))
        return
    from streamfilter.ingest.markdown import read_markdown

    stated = {}
    if front := _FRONT_MATTER.match(text):
        stated = {name: value.strip("\"' ") for name, value in re.findall(r"^(\w+):(.*)$", front[1], re.MULTILINE)}
        text = text[front.end() :] if stated else text
    heading, lines = read_markdown(text)
    day = find_date(stated.get("date", ""), context.options.dates)
    yield file_document(source, context, lines, title=stated.get("title") or heading, day=day)


def interventions(source: Source, context: Context) -> Iterator[Row]:
    columns = find_separator(source.head.decode(errors="replace"), context)[1]
    raise WrongKindOfFile(f"text gives no interventions. If it is a table, {explain_missing(columns, (), context)}")
