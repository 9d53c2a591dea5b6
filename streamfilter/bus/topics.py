"""The topics: their names, and how long each keeps its messages."""

import hashlib
import re
from dataclasses import MISSING, dataclass, fields
from typing import NamedTuple, Self

_DAY = 86_400
MIN_COMPACTION_SECONDS = 3600
"""A replaced message stays this long, so a reader that keeps up sees every version."""
MAX_COMPACTION_SECONDS = _DAY
"""A replaced or deleted message is due for removal after this long, however quiet the topic."""
TOMBSTONE_SECONDS = 30 * _DAY
"""State saved from a compacted topic longer ago than this may have missed deletions."""
RETRACTION_KEY = "retraction\tmarker"
"""A tombstone with this key, which is no possible id, tells the trainer that speeches were deleted on purpose."""
FILTER_GROUP = "filter"
"""The filters' consumer group on the documents topic, after the topic prefix."""

_SAFE_ID = re.compile(r"(?!.*--)[A-Za-z0-9_-]{1,100}")


class Policy(NamedTuple):
    """A topic's cleanup policy: whether it is compacted, and how long it keeps messages."""

    compacted: bool
    retention: int | None
    """In seconds. None is for ever."""


_LOG = Policy(compacted=False, retention=90 * _DAY)
_STATE = Policy(compacted=True, retention=None)


@dataclass(frozen=True)
class Topics:
    """Full topic names."""

    documents: str
    notifications: str
    routings: str
    dead_letters: str
    interventions: str
    members: str
    feedback: str
    authored: str
    withdrawals: str
    refusals: str
    backfill: str
    """Documents of an archive, which wait here until `deliver` has room for them on the documents topic."""
    positions: str
    """A lasting copy of the groups' offsets, used on Kafka only."""
    member_template: str | None = None

    @classmethod
    def named(cls, prefix: str, member_topic: str | None = None) -> Self:
        names = {field.name: prefix + field.name.replace("_", "-") for field in fields(cls) if field.default is MISSING}
        return cls(**names, member_template=member_topic and prefix + member_topic)

    def fixed(self) -> dict[str, Policy]:
        """Every topic but the members' own, which are created when first used."""
        return {
            self.documents: _LOG,
            self.notifications: _LOG,
            self.routings: Policy(compacted=True, retention=365 * _DAY),
            self.dead_letters: _LOG,
            self.interventions: _STATE,
            self.members: _STATE,
            self.feedback: _STATE,
            self.authored: _STATE,
            self.withdrawals: _STATE,
            self.refusals: _LOG,
            self.backfill: _LOG,
            self.positions: _STATE,
        }

    def policy(self, topic: str) -> Policy:
        return self.fixed().get(topic, _LOG)

    def holds_notifications(self, topic: str) -> bool:
        """Whether this is the shared notifications topic, or an office's own."""
        if topic in self.fixed() or self.member_template is None:
            return topic == self.notifications
        before, _, after = self.member_template.partition("{mp_id}")
        return topic.startswith(before) and topic.endswith(after)

    def notifications_for(self, mp_id: str) -> str:
        """The topic on which to read this member's notifications."""
        if self.member_template is None:
            return self.notifications
        return self.member_template.replace("{mp_id}", _topic_part(mp_id))

    def notification_targets(self, mp_id: str) -> tuple[str, ...]:
        """The topics to which this member's notifications are written: the shared one, and the office's own."""
        if self.member_template is None:
            return (self.notifications,)
        return (self.notifications, self.notifications_for(mp_id))


def _topic_part(mp_id: str) -> str:
    """A member id as part of a topic's name. One that Kafka would refuse, or confuse with another, gets a hash."""
    if _SAFE_ID.fullmatch(mp_id):
        return mp_id
    readable = "-".join(re.findall(r"[A-Za-z0-9]+", mp_id))[:70]
    return f"{readable}--{hashlib.sha256(mp_id.encode(errors='surrogatepass')).hexdigest()[:24]}"
