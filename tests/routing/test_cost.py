"""What a document costs follows its size, whatever its script. Cost is CPU time and traced memory."""

import random
import time
import tracemalloc
from dataclasses import replace

import pytest

from streamfilter.events import Document, Preferences, RosterEntry
from streamfilter.inbox import search
from streamfilter.ingest.likeness import words_of
from streamfilter.ingest.strings import slug
from streamfilter.members import Directory
from streamfilter.routing import Router
from streamfilter.text import fold
from tests.routing.keywords import keyword_model

MODEL = keyword_model()
OFFICES = [RosterEntry(id="coast", name="Avon Tavistock"), Preferences(mp_id="town", interests=["rural broadband"])]
SMALL, LARGE = 10_000, 80_000
"""Sizes in bytes. A cost that grew as the square would be 64 times as much."""
MOST_TIMES = 24
MOST_BYTES_A_BYTE = 34


def letters(first, last):
    return lambda chance, count: "".join(map(chr, chance.choices(range(first, last), k=count)))


def repeating(unit):
    return lambda _, count: unit * (count // len(unit) + 1)


SCRIPTS = {
    "marks out of order": repeating("\u0301\u0316"),
    "marks of every class": letters(0x300, 0x34E),
    "marks behind invisible characters": repeating("\u0301\u00ad\u0316\u200d"),
    "marks between what folding drops": repeating("\u0301\u0316\u05be"),
    "letters that decompose into marks": repeating("\u0f73\uff9e"),
    "marks beyond the first plane": repeating("\U0001d16d\U0001d167"),
    "the longest ligature": repeating("\ufdfa"),
    "squared kana": letters(0x3300, 0x3358),
    "chinese": letters(0x4E00, 0x5A00),
    "kana": letters(0x3041, 0x3097),
    "hangul": letters(0xAC00, 0xD7A4),
    "thai": letters(0xE01, 0xE3B),
    "one latin word": letters(0x61, 0x7B),
    "words between no-break spaces": repeating("école\u00a0rurale\u00a0"),
    "names": repeating("Mr Tavistock Avon, "),
}


def mixture(scripts, seed, size):
    """Stretches of these scripts, with the same shares at any size and no space between them."""
    chance = random.Random(seed)
    shares = [chance.random() + 0.2 for _ in scripts]
    parts = [(name, int(size * share / sum(shares))) for name, share in zip(scripts, shares, strict=True)]
    return "a" + "".join(SCRIPTS[name](chance, most).encode()[:most].decode(errors="ignore") for name, most in parts)


def route(text):
    """With a vocabulary that remembers no word."""
    router = Router(replace(MODEL, vocabulary=replace(MODEL.vocabulary)), Directory(OFFICES))
    return router.route([Document(id="d", text=f"fishing {text}")])[0].routing


def seconds(work, text):
    def once():
        started = time.thread_time()
        work(text)
        return time.thread_time() - started

    return min(once(), once())


def peak_bytes(work, text):
    tracemalloc.start()
    try:
        work(text)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


CASES = [([name], 0) for name in SCRIPTS] + [
    (random.Random(seed).sample(sorted(SCRIPTS), 4), seed) for seed in range(8)
]


@pytest.mark.parametrize(("scripts", "seed"), CASES, ids=[", ".join(scripts) for scripts, _ in CASES])
def test_routing_takes_time_and_memory_in_proportion_to_size(scripts, seed):
    small, large = mixture(scripts, seed, SMALL), mixture(scripts, seed, LARGE)
    assert seconds(route, large) < MOST_TIMES * seconds(route, small)
    assert peak_bytes(route, large) - peak_bytes(route, small) < MOST_BYTES_A_BYTE * (LARGE - SMALL)


@pytest.mark.parametrize(
    "work", [fold, search.terms, slug.__wrapped__, words_of], ids=["tags", "search", "ids", "versions"]
)
@pytest.mark.parametrize("script", [name for name in SCRIPTS if "marks" in name or "ligature" in name])
def test_so_does_everything_else_that_folds_text(work, script):
    small, large = mixture([script], 0, SMALL), mixture([script], 0, LARGE)
    assert seconds(work, large) < MOST_TIMES * max(seconds(work, small), 1e-3)
    assert peak_bytes(work, large) < MOST_BYTES_A_BYTE * LARGE
