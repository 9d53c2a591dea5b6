"""The id, title and date of a document that comes as a file.

A corrected bill must keep its id, and next week's agenda must not. So the id is made of what a correction leaves
alone: the file's name without marks of version, the title, and the date printed at the top. The folder, the file's
format and its timestamps play no part. `document_ids` then checks the id against those of other documents.
"""

import datetime as dt
import re
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from streamfilter.errors import RecordError
from streamfilter.ingest.context import READING, Context, Row
from streamfilter.ingest.dates import NUMERIC, find_date, local_day
from streamfilter.ingest.front_matter import (
    OPENING_CHARACTERS,
    OPENING_LINES,
    RECURRING,
    first_heading,
    is_heading,
    own_date,
)
from streamfilter.ingest.sources import Source
from streamfilter.ingest.strings import VERSION_MARK, digest, one_line, slug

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
    opening = "\n".join(lines[:OPENING_LINES])[:OPENING_CHARACTERS]
    title = one_line(title or "")[:1000] or first_heading(lines)
    sent = local_day(source.message.sent, context.options.time_zone) if source.message else None
    marked_day, own_day = day, day or own_date(lines, title, context.options.dates) or find_date(stem) or sent
    # The id takes the first date of any kind, so that it does not hang on the finer rules above.
    headings = "\n".join(line for line in opening.split("\n") if len(line) < 120)
    day = day or find_date(f"{title or ''}\n{headings}", context.options.dates) or find_date(stem)
    unread_date = NUMERIC.search(headings)
    when = day or (unread_date and unread_date[0])
    top = list(takewhile(is_heading, lines[:4]))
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
        "id_of": partial(_id_of, source, context, marked_day),
        "reading": READING,
        "corrected": bool(_CORRECTION.search(source.name.stem[len(stem) : 200])),
        "title": title or fallback,
        "text": text,
        "date": own_day,
    }


def _id_of(source: Source, context: Context, day: dt.date | None, text: str | None, title: str | None) -> str:
    """The id that this file would get if it were read as another text and title. Only its opening counts."""
    return str(file_document(source, context, (text or "")[:5000].split("\n"), title=title, day=day)[1]["id"])


def _is_recurring(name: str, title: str) -> bool:
    """Whether this is an agenda or the like. A bill may be about business, and an agenda about a bill."""
    if _NAMED_BILL.search(title) and not re.match(r"(agenda|minutes)-\D", title):
        return any(found[0] not in title for found in RECURRING.finditer(name))
    return bool(RECURRING.search(name) or RECURRING.search(title))
