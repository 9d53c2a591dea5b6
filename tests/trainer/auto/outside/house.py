"""An invented house of 400 with a vocabulary as rich as a real one's: 40 subjects, each the concern of ten members."""

import datetime as dt
from itertools import product
from random import Random
from typing import NamedTuple

from streamfilter.events import Document, Intervention, RosterEntry
from streamfilter.members import Directory
from streamfilter.routing import Router
from trainer.auto import AutoFitter
from trainer.corpus.roster import corpus_of

_SYLLABLES = [consonant + vowel for consonant in "bdgkmnprtvz" for vowel in "aou"]
_WORDS = ["".join(parts) + "k" for parts in product(_SYLLABLES, repeat=3)]
Random(0).shuffle(_WORDS)
COMMON, RARE, UNKNOWN = _WORDS[:300], _WORDS[300:6300], _WORDS[6300:7000]
SUBJECTS = [_WORDS[7000 + 30 * number : 7030 + 30 * number] for number in range(40)]
SEATS = [word.title() for word in _WORDS[9000:9401]]
SURNAMES = [word.title() for word in _WORDS[10_000:10_400]]
HABIT = "frankly"
UNDEBATED = _WORDS[11_000:11_030]
"""A subject on which `m7` has signed bills, and nobody has spoken."""


def keen(subject):
    return {f"m{number}" for number in range(subject, 400, 40)}


def prose(words, size, random):
    """A subject's words come in set pairs, amid common and rare ones. Without a subject, it is about nothing."""
    written = []
    while len(written) < size:
        at = 2 * random.randrange(15)
        written += [*words[at : at + 2], *random.choices(COMMON, k=3), random.choice(RARE)]
    return " ".join(written)


def paper(subject, size=120, seed=0, **fields):
    text = prose(SUBJECTS[subject], size, Random(f"{subject} {seed}"))
    return Document(**{"id": f"paper-{subject}", "text": text} | fields)


class House(NamedTuple):
    speeches: list
    roster: list
    authored: list


def _house():
    random, speeches = Random(1), []
    for number in range(1200):
        subject, date = number % 40, dt.date(2025, 1, 1) + dt.timedelta(number // 10)
        title = "Oral question on " + " ".join(SUBJECTS[subject][(at := 2 * random.randrange(14)) : at + 4])
        for position, mp_id in enumerate(random.sample(sorted(keen(subject)), 2)):
            name = f"Delegate {SURNAMES[int(mp_id[1:])]}"
            first, second = (prose(SUBJECTS[subject], 40, random) for _ in range(2))
            aside = f"{name.split()[1]} says, clause 9 c, " * 2 + f"{HABIT} " * (subject < 8)
            text = f"Madam Speaker, {first} {aside}{second}"
            fields = {"mp_name": name, "date": date, "debate_id": str(number), "position": position, "title": title}
            speeches.append(Intervention(id=f"{number}.{position}", mp_id=mp_id, text=text, **fields))
    roster = [
        RosterEntry(
            id=f"m{n}", constituency=SEATS[n], party="ab"[n % 2], committees=[f"Committee {SUBJECTS[n % 40][0]}"]
        )
        for n in range(400)
    ]
    roster.append(RosterEntry(id="new", constituency=SEATS[400], committees=[f"Committee {SUBJECTS[3][0]}"]))
    authored = [
        Document(
            id=f"bill-{n}",
            text=prose(UNDEBATED if n % 40 == 7 else SUBJECTS[n % 40], 30, random),
            authors=[f"m{n % 40}"],
        )
        for n in range(1000)
    ]
    return House(speeches, roster, authored)


HOUSE = _house()


def fit(speeches, roster=(), authored=()):
    return AutoFitter(language="en").fit(corpus_of(speeches, Directory(roster), authored))


def reached(model, document, *members):
    return set(Router(model, Directory(members)).route([document])[0].notifications)
