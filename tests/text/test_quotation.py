import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.text.quotation import quote, quotes

PIECES = ["a", "é", "漢", " ", "  ", ".", ". ", "\n", "\t", "word " * 30, "x" * 130]
PLACED = st.tuples(*[st.lists(st.sampled_from(PIECES), max_size=14).map("".join)] * 2).map(
    lambda halves: ("".join(halves).encode(), len(halves[0].encode()))
)


def reference(text, at):
    earliest = max(at - 120, 0)
    openings = [found.start() + 1 for found in re.compile(rb"\.(?= )|\n").finditer(text, earliest, at)]
    start, before = (openings[-1], "") if openings else (at, "…") if earliest else (0, "")
    end, after = start + 440, ""
    if end < len(text):
        if stops := [found.end() for found in re.compile(rb"\.(?=[ \n])").finditer(text, end - 146, end)]:
            end = stops[-1]
        else:
            end, after = text.rfind(b" ", end - 146, end) + 1 or end, "…"
    return before + b" ".join(text[start:end].split()).decode(errors="ignore") + after


@given(st.lists(PLACED, max_size=4))
def test_passages_are_those_of_a_plain_reading(placed):
    found = quotes([text for text, _ in placed], np.array([at for _, at in placed], np.int32))
    assert found == [reference(*one) for one in placed]


@given(PLACED)
def test_a_quotation_is_short_and_comes_from_the_text(placed):
    quoted = quote(*placed)
    assert len(quoted) < 450
    assert quoted.strip("…") in " ".join(placed[0].decode().split())
