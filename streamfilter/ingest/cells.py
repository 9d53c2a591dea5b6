"""The values in a table's cells: empty ones, HTML and lists."""

import html
import re

from streamfilter.errors import needs_extra
from streamfilter.ingest.people import COMMITTEE

FENCE = re.compile(r"\s*(?:`{3,}|~{3,})[\w -]*\s*")
"""The line that opens or closes a block of Markdown, which a pasted table may bring along."""
EMPTY_CELLS = frozenset(("", "None", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "null", "NULL", "\\N"))
_TAG = re.compile(
    r"</?(?:p|br|b|i|u|em|strong|span|div|a|ul|ol|li|sup|sub|table|h[1-6])(?:\s+\w+\s*=[^<>]*)?\s*/?>", re.I
)
_ENTITY = re.compile(r"&(?:#\d+|#x[\da-fA-F]+|[a-zA-Z]{2,8});")
_LIST = re.compile(r"[;|\n]|^\[.*\]$")
_CONJUNCTION = re.compile(r"(?:^|\s)(?:and|&|y|e|et|und|en|og|och|i)\s")


def cell_text(cell: str) -> str:
    """The cell without its HTML."""
    if "<" in cell and _TAG.search(cell):
        with needs_extra("formats"):
            from streamfilter.ingest.markup import html_text
        return html_text(cell)
    if "&" in cell:
        cell = _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell)
    return cell.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def split_list(cell: str) -> list[str]:
    """Values between semicolons or bars, else between commas, or a list as Python and JSON write it."""
    if cell.startswith("[") and cell.endswith("]"):
        parts = list(map("".join, re.findall(r"\"([^\"]*)\"|'([^']*)'", cell))) or cell[1:-1].split(",")
    else:
        parts = re.split(r"[;|\n]" if re.search(r"[;|\n]", cell) else ",", cell)
    return [part for part in map(str.strip, parts) if part not in EMPTY_CELLS]


def split_committees(cell: str, *, commas: bool = True) -> list[str]:
    """The committees in a cell. A comma may be part of a name, as in `Farming, Food and Fisheries`."""
    parts = split_list(cell)
    each_named = all(map(COMMITTEE.search, parts))
    one_name = not each_named and (not commas or COMMITTEE.search(cell) or _CONJUNCTION.search(cell))
    return [cell.strip()] if one_name and not is_list(cell) else parts


def split_emails(cell: str) -> list[str]:
    """The addresses in a cell, whatever stands between them."""
    return [word.strip("'") for word in re.split(r"[\s,;:|<>\[\]\"]+", cell) if "@" in word]


def is_list(cell: str) -> bool:
    """Whether the cell holds several values, and shows it by more than commas."""
    return bool(_LIST.search(cell))
