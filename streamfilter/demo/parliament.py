"""An invented parliament, for the demo and for tests. Its members are known by constituency.

The same arguments always give the same records, and asking for more documents only adds to the end.
"""

import datetime as dt
from random import Random

from streamfilter.demo import topics
from streamfilter.demo.topics import NEW_TOPIC, SEATS, TOPICS, Topic
from streamfilter.events import Document, Intervention, Role

LAST_SITTING = dt.date(2025, 6, 26)
MEMBERS = {seat.lower().replace(" ", "-"): f"Member for {seat}" for seat in SEATS}
"""Each member's name, by id."""
INTERESTS = dict(zip(MEMBERS, SEATS.values(), strict=True))
"""Each member's two topics, by id."""
CONVERT = "ferry-cross"
"""The member who takes up tidal power in `new_speeches`."""

_DEBATES_A_DAY = 4


def speeches(debates: int = 240, *, seed: int = 0, until: dt.date = LAST_SITTING) -> list[Intervention]:
    """Dated debates on each topic in turn, oldest first. Now and then a member is absent, or strays into one."""
    random, spoken = Random(seed), []
    for number in range(debates):
        name = list(TOPICS)[number % len(TOPICS)]
        keen = [mp_id for mp_id, interests in INTERESTS.items() if name in interests]
        random.shuffle(keen)
        speakers = keen[:1] if random.random() < 0.1 else keen
        if random.random() < 0.1:
            speakers = [*speakers, random.choice(list(MEMBERS))]
        date = until - dt.timedelta(days=(debates - 1 - number) // _DEBATES_A_DAY * 3)
        spoken += _debate(f"debate-{seed}-{number:04}", TOPICS[name], speakers, date, random)
    return spoken


def documents(count: int = 36, *, seed: int = 0, date: dt.date = LAST_SITTING) -> list[Document]:
    """Papers on each topic in turn. Their ids are `TOPIC-SEED-NUMBER`."""
    random, names = Random(f"documents {seed}"), list(TOPICS)
    chosen = (names[number % len(names)] for number in range(count))
    return [_paper(f"{name}-{seed}-{number}", TOPICS[name], date, random) for number, name in enumerate(chosen)]


def interested(document_id: str) -> set[str]:
    """The members who care about one of `documents`: what a perfect filter would answer."""
    return {mp_id for mp_id, interests in INTERESTS.items() if document_id.partition("-")[0] in interests}


def new_speeches(debates: int = 12, *, after: dt.date = LAST_SITTING) -> list[Intervention]:
    """Three more sitting days, on which `CONVERT` speaks of a topic that nobody has raised before."""
    random, spoken = Random("tidal"), []
    for number in range(debates):
        date = after + dt.timedelta(days=1 + 3 * number // debates)
        spoken += _debate(f"debate-tidal-{number:04}", NEW_TOPIC, [CONVERT], date, random)
    return spoken


def new_document(date: dt.date = LAST_SITTING) -> Document:
    """A paper that concerns nobody until the model has learnt `new_speeches`."""
    return Document(
        id="tidal-lagoon",
        title="Feasibility study of a tidal lagoon",
        text="A tidal lagoon in the estuary would hold sixteen turbines, generating renewable electricity.",
        date=date,
        url="https://parliament.example/papers/tidal-lagoon",
    )


def _debate(debate_id: str, topic: Topic, speakers: list[str], date: dt.date, random: Random) -> list[Intervention]:
    subject = random.choice(topic.subjects)
    title = _write(topics.DEBATE_TITLES, 1, topic, subject, random)
    turns: list[tuple[str, Role, str]] = [("chair", "chair", f"Order. The next business is {subject}.")]
    for mp_id in speakers:
        argument = _write(topics.SPEECH, random.randint(3, 6), topic, subject, random)
        turns.append((mp_id, "member", f"{random.choice(topics.COURTESY)} {argument}"))
    return [
        Intervention(
            id=f"{debate_id}.{position}",
            mp_id=mp_id,
            mp_name=MEMBERS.get(mp_id, "The Chair"),
            role=role,
            text=text,
            date=date,
            debate_id=debate_id,
            position=position,
            title=title,
            tags=(f"body:{topic.committee} Committee",),
            language="en",
        )
        for position, (mp_id, role, text) in enumerate(turns)
    ]


def _paper(document_id: str, topic: Topic, date: dt.date, random: Random) -> Document:
    subject = random.choice(topic.subjects)
    return Document(
        id=document_id,
        title=_write(topics.PAPER_TITLES, 1, topic, subject, random),
        text=_write(topics.PAPER, random.randint(4, 7), topic, subject, random),
        date=date,
        url=f"https://parliament.example/papers/{document_id}",
        tags=(f"body:{topic.committee} Committee",),
    )


def _write(frames: tuple[str, ...], sentences: int, topic: Topic, subject: str, random: Random) -> str:
    written = []
    for frame in random.sample(frames, sentences):
        one, two = random.sample(topic.concerns, 2)
        words = {"subject": subject, "people": random.choice(topic.people), "one": one, "two": two}
        capitals = {name.title(): word[0].upper() + word[1:] for name, word in words.items()}
        written.append(frame.format_map(words | capitals))
    return " ".join(written)
