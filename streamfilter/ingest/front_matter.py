"""A document's title and date, from its opening lines, for formats that mark neither."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence

from streamfilter.ingest.dates import date_span, find_date
from streamfilter.ingest.options import DateOrder
from streamfilter.ingest.strings import slug

OPENING_LINES, OPENING_CHARACTERS = 12, 800
RECURRING = re.compile(
    r"\b(agenda|order-paper|notice-paper|question-paper|questions|minutes|bulletin|orden-del-dia|boletin"
    r"|ordre-du-jour|tagesordnung|ordine-del-giorno"
    r"|(^|of-|future-|parliamentary-|weekly-|todays-)business|business-(of-the|paper|statement|programme))\b"
)
"""In a slug, the name of a paper that comes out again and again."""
_COMMON_FIRST_LINE = re.compile(
    r"(a-|an-)?(bill|act)(-to)?|(proyecto|proposicion|projet|proposition)-de-(ley|loi)|gesetzentwurf|draft"
    r"|(the-)?((?!(of|on|for|the|to|in|and|de|del|du|\w+ing)-)\w+-){0,2}"
    r"(house-of-\w+|parliament|parlamento?|assembly|asamblea|assemblee|senate?|senado|congreso|bundestag"
    r"|national-council)"
    r"(-library|-nationale?|-(of|de|del)(-the|-los)?(-\w+){1,2})?"
)
_SITTING = re.compile(r"\b(sitting|meeting|session|sesion|seance|reunion|sitzung|seduta|vergadering)\b")
_CITING = re.compile(r"\b(?:of|from|since|until|by|before|after|du|de|del|vom|seit|van)\s*\Z", re.IGNORECASE)
_SET_OFF = re.compile(r"(?:\A|[,:;(|·•–—-])\W*(?:[^\W\d_]+\W+){0,2}\Z")
_WORD = re.compile(r"[^\W\d_]+")


def is_heading(line: str) -> bool:
    return len(line) <= 200 and not line.endswith((".", ",", ";")) and not re.match(r"\d+[.)]\s|[-*•]\s", line)


def is_letterhead(line: str) -> bool:
    """Whether this only names a chamber or a kind of paper, as "House of Commons" and "A Bill" do."""
    return bool(_COMMON_FIRST_LINE.fullmatch(slug(line[:300])))


def first_heading(lines: Sequence[str]) -> str | None:
    """The first line, passing over a date, a rule or a page number, unless it is the start of a sentence."""
    for line, following in zip(lines[:4], [*lines[1:5], "a"], strict=False):
        words = _WORD.findall(line[:300])
        if words and not (len(words) <= 2 and find_date(line[:300]) and not RECURRING.search(slug(line[:300]))):
            return line if is_heading(line) and not following[0].islower() else None
    return None


def own_date(lines: Sequence[str], title: str | None, order: DateOrder | None) -> dt.date | None:
    """The date that a document gives itself: on a line of its own, or else in a heading. Never one that it cites."""
    candidates = sorted(_dated_lines(lines, title), key=lambda found: found[0])
    return next(filter(None, (find_date(line, order) for _, line in candidates)), None)


def _dated_lines(lines: Sequence[str], title: str | None) -> Iterator[tuple[int, str]]:
    """The opening lines with a date that is no part of a sentence, each with a rank: the lowest is the surest."""
    opening = "\n".join(line[:OPENING_CHARACTERS] for line in lines[:OPENING_LINES])[:OPENING_CHARACTERS].split("\n")
    around = zip(["", *opening], opening, [*opening[1:], ""], strict=False)
    for previous, line, following in [("", title or "", ""), *around]:
        if len(line) >= 120 or not (span := date_span(line)):
            continue
        before, after = line[: span[0]], line[span[1] :]
        words, name = len(_WORD.findall(f"{before} {after}")), slug(before)
        if (
            (RECURRING.search(name) or _SITTING.search(name))
            and words <= (10 if is_heading(line) else 4)
            and not (_CITING.search(before) and words > 7)
        ):
            yield 0, line
        elif not _CITING.search(before) and not _is_in_a_sentence(previous, before, after, following):
            yield (1 if words <= 3 else 2), line


def _is_in_a_sentence(previous: str, before: str, after: str, following: str) -> bool:
    last_word = previous.rpartition(" ")[2]
    runs_in = len(previous) > 40 and last_word.isalpha() and last_word.islower() and not before[:1].isupper()
    if runs_in and (before or after or len(last_word) <= 5):
        return True
    if after.endswith((".", ",", ";")):
        return len(_WORD.findall(after)) > 1 or not _SET_OFF.search(before)
    lower_case = sum(word.islower() for word in _WORD.findall(f"{before} {after}"))
    return lower_case > 6 or (lower_case > 2 and following[:1].islower())
