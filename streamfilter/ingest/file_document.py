"""The id, title and date of a document that comes as a file.

A corrected bill must keep its id, and next week's agenda must not. So the id is made of what a correction leaves
alone: the file's name without marks of version, the title, and the date printed at the top. The folder, the file's
format and its timestamps play no part. `document_ids` then checks the id against those of other documents.
"""

import datetime as dt
import re
from collections.abc import Sequence
from itertools import takewhile

from streamfilter.errors import RecordError
from streamfilter.ingest.context import Context, Row
from streamfilter.ingest.dates import NUMERIC, find_date
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import VERSION_MARK, digest, one_line, slug

_OPENING_LINES, _OPENING_CHARACTERS = 12, 800
_RECURRING = re.compile(
    r"\b(agenda|order-paper|notice-paper|question-paper|questions|minutes|bulletin|orden-del-dia|boletin"
    r"|ordre-du-jour|tagesordnung|ordine-del-giorno"
    r"|(^|of-|future-|parliamentary-|weekly-|todays-)business|business-(of-the|paper|statement|programme))\b"
)
_LETTERHEAD = re.compile(
    r"(a-|an-)?(bill|act)(-to)?$|(proyecto-|proposicion-|projet-|proposition-)de-(ley|loi)$|gesetzentwurf$"
    r"|(\w+-){0,2}(house-of|parliament|parlamento?|assembly|asamblea|assemblee|senate?|senado|congreso|bundestag)\b"
)
"""A first line that many documents share."""
_LEGISLATION = re.compile(r"\b(bill|act|ley|llei|lei|loi|legge|\w*gesetz\w*|wetsvoorstel)\b")
_NAMED_BILL = re.compile(r"\w{3}-(bill|act)(-hl|-\d+)*$")
_CORRECTION = re.compile(r"v\d|rev|version|corrected|amended|final|draft", re.IGNORECASE)
"""The marks of version that mean it. `(1)` and `copy` only say that a file of this name was there already."""
_NAMELESS = ("", "standard-input", "upload")


def file_document(
    source: Source, context: Context, lines: Sequence[str], *, title: str | None = None, day: dt.date | None = None
) -> Row:
    """The document made of these lines. `title` and `day` are given where the format marks them."""
    if not lines and not title:
        raise RecordError("it holds no text")
    stem = VERSION_MARK.sub("", source.name.stem[:200])
    name, text = slug(stem), "\n".join(lines)
    opening = "\n".join(lines[:_OPENING_LINES])[:_OPENING_CHARACTERS]
    title = one_line(title or "")[:1000] or _title(lines)
    # A date in a sentence is what the text is about. In a heading, it is the document's own.
    headings = "\n".join(line for line in opening.split("\n") if len(line) < 120)
    day = day or find_date(f"{title or ''}\n{headings}", context.options.dates) or find_date(stem)
    unread_date = NUMERIC.search(headings)
    when = day or (unread_date and unread_date[0])
    top = list(takewhile(_is_heading, lines[:4]))
    kind = "file"
    if _is_recurring(name, slug(title or "")) or (name in _NAMELESS and not title):
        kind = "recurring"
        # Two committees may meet on one day. Without a date, only the text tells one week from the next.
        marks: tuple[object, ...] = (when, slug(" ".join(top))) if when else ("".join(text.split()),)
    elif title and _LETTERHEAD.match(slug(title)) and not _NAMED_BILL.search(slug(title)):
        # What names the document comes on the next lines, and may be a sentence, as in "A Bill / to provide for".
        marks = (when, slug(" ".join(lines[: max(len(top), 2)])))
    elif title and _LEGISLATION.search(f"{name}-{slug(title)}"):
        kind, marks = "bill", (slug(title),)
    else:
        marks = (when, slug(title or ""))
    fallback = None if name in _NAMELESS else one_line(stem.replace("_", " "))
    return "", {
        "id": f"{name[:80] or 'document'}-{digest(*marks)}",
        "id_kind": kind,
        "corrected": bool(_CORRECTION.search(source.name.stem[len(stem) : 200])),
        "title": title or fallback,
        "text": text,
        "date": day,
    }


def _is_recurring(name: str, title: str) -> bool:
    """Whether this is an agenda or the like. A bill may be about business, and an agenda about a bill."""
    if _NAMED_BILL.search(title) and not re.match(r"(agenda|minutes)-\D", title):
        return any(found[0] not in title for found in _RECURRING.finditer(name))
    return bool(_RECURRING.search(name) or _RECURRING.search(title))


def _is_heading(line: str) -> bool:
    return len(line) <= 200 and not line.endswith((".", ",", ";")) and not re.match(r"\d+[.)]\s|[-*•]\s", line)


def _title(lines: Sequence[str]) -> str | None:
    """The first line, passing over a date, a rule or a page number, unless it is the start of a sentence."""
    for line, following in zip(lines[:4], [*lines[1:5], "a"], strict=False):
        words = re.findall(r"[^\W\d_]+", line[:300])
        if words and not (len(words) <= 2 and find_date(line[:300]) and not _RECURRING.search(slug(line[:300]))):
            return line if _is_heading(line) and not following[0].islower() else None
    return None
