"""Joining the words that a printer broke at the end of a line."""

import re

_HYPHENS = ("-", "\xad", "\u2010")
_LAST_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]+(?=.\Z)")
_FIRST_WORD = re.compile(r"[^\W_]+")
_COMPOUND = re.compile(r"(?<![^\W\d_])(?=([^\W\d_]{1,30}-[^\W\d_]{1,30}))")
_MOST_COMPOUNDS = 100_000


def with_whole_words(lines: list[str]) -> list[str]:
    """The lines, each joined to the next if it ends in a broken word. A hyphen stays where the word has it anyway."""
    compounds: set[str] = set()
    for line in lines:
        if "-" in line and len(compounds) < _MOST_COMPOUNDS:
            compounds.update(_COMPOUND.findall(line[:1000].lower()))
    parts: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        before = _LAST_WORD.search(line[-60:]) if line.endswith(_HYPHENS) else None
        if not before or not (after := _FIRST_WORD.match(following)):
            parts += line, "\n"
            continue
        same_case = after[0][0].islower() or (before[0].isupper() and after[0].isupper() and after[0].isalpha())
        own_hyphen = line[-1] != "\xad" and (not same_case or f"{before[0]}-{after[0]}".lower() in compounds)
        parts.append(line if own_hyphen else line[:-1])
    return "".join(parts).replace("\xad", "").split("\n")[:-1]
