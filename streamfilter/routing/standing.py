"""Each member's standing: whether they are notified, and how much the model knows of them."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from streamfilter.members.directory import Directory
from streamfilter.members.ids import distinct
from streamfilter.model.model import Member

WEAK_UNDER_DEBATES = 10
"""A member's model is weak if it was learnt from fewer debates."""


class Standing(NamedTuple):
    """One person, as the roster and the model see them."""

    id: str
    name: str | None
    status: str
    """`sitting`, `unlisted`, `dormant`, or the roster's reason to send nothing."""
    model: Literal["none", "weak", "good"]
    debates: int
    last_spoke: str | None
    interests: int
    """How many are declared."""
    aliases: tuple[str, ...]

    @property
    def served(self) -> bool:
        """Whether the model's notifications go to this person."""
        return self.status in ("sitting", "unlisted")


def standings(directory: Directory, members: Iterable[Member], today: dt.date) -> list[Standing]:
    """Everyone in the directory or the model, by id, except the erased."""
    spoken: defaultdict[str, list[Member]] = defaultdict(list)
    for member in members:
        spoken[directory.canonical(member.id)].append(member)
    return [_standing(mp_id, directory, spoken[mp_id], today) for mp_id in directory.people(spoken)]


def _standing(mp_id: str, directory: Directory, spoken: list[Member], today: dt.date) -> Standing:
    if entry := directory.entry(mp_id):
        status = entry.absence(today) or "sitting"
    else:
        status = "dormant" if spoken and spoken[0].dormant else "unlisted"
    debates = sum(member.debates for member in spoken)
    stale = all(member.dormant for member in spoken)
    return Standing(
        id=mp_id,
        name=(entry.name if entry else None) or next((member.name for member in spoken if member.name), None),
        status=status,
        model="none" if not spoken else "weak" if debates < WEAK_UNDER_DEBATES or stale else "good",
        debates=debates,
        last_spoke=max((member.last_spoke for member in spoken if member.last_spoke), default=None),
        interests=len(directory.interests_of(mp_id)),
        aliases=distinct(directory.ids_of(mp_id))[1:],
    )
