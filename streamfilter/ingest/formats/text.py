"""Plain text and Markdown."""

import re
from collections.abc import Iterator

from streamfilter.ingest.columns import explain_missing, find_separator
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.dates import find_date
from streamfilter.ingest.file_document import file_document
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, read_whole
from streamfilter.ingest.report import WrongKindOfFile
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import lines_of

DESCRIPTION = "text"
_FRONT_MATTER = re.compile(r"---\n(.{0,5000}?)\n---\n", re.DOTALL)


def documents(source: Source, context: Context) -> Iterator[Row]:
    text = read_whole(context.text(source), MAX_MARKUP_BYTES)
    text = "\n".join(text.splitlines()).lstrip("\ufeff\n")
    if source.name.suffix.lower() not in (".md", ".markdown") and not text.startswith(("# ", "---\n")):
        yield file_document(source, context, lines_of(text))
        return
    stated = {}
    if front := _FRONT_MATTER.match(text):
        stated = {name: value.strip("\"' ") for name, value in re.findall(r"^(\w+):(.*)$", front[1], re.MULTILINE)}
        text = text[front.end() :] if stated else text
    heading, lines = _markdown(text)
    day = find_date(stated.get("date", ""), context.options.dates)
    yield file_document(source, context, lines, title=stated.get("title") or heading, day=day)


def interventions(source: Source, context: Context) -> Iterator[Row]:
    columns = find_separator(source.head.decode(errors="replace"), context)[1]
    raise WrongKindOfFile(f"text gives no interventions. If it is a table, {explain_missing(columns, (), context)}")


def _markdown(text: str) -> tuple[str | None, list[str]]:
    """The first top heading, and the lines without their markup."""
    from markdown_it import MarkdownIt

    heading, lines, previous = None, [], ""
    for token in MarkdownIt("commonmark").enable("table").parse(text):
        if token.type == "inline":
            kept = (
                " " if "break" in part.type else part.content
                for part in token.children or ()
                if "html" not in part.type
            )
            lines += lines_of(line := "".join(kept))
            heading = heading or (line if previous == "h1" else None)
        elif token.type in ("fence", "code_block", "html_block"):
            lines += lines_of(re.sub(r"<[^<>]*>", " ", token.content))
        previous = token.tag if token.nesting > 0 else ""
    return heading, lines
