"""A member, as a model knows them."""

from dataclasses import dataclass

from streamfilter.model.kinds import stored


@stored("member")
@dataclass(frozen=True)
class Member:
    """What the corpus showed of one member."""

    id: str
    name: str | None = None
    debates: int = 0
    last_spoke: str | None = None
    """An ISO date."""
    government: bool = False
    dormant: bool = False
    """Silent for so long that they have probably left. Only a roster that lists them gets them notified."""
