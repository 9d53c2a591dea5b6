"""Decides when the trainer acts on changes, so that an import causes one training and not many."""

PATIENCE_SECONDS = 1800
"""A stream that never pauses is not an import, and must not hold back training for ever."""


class Schedule:
    """A timer that is due after `count` changes or `wait` seconds, once no message has come for `quiet` seconds."""

    def __init__(self, *, wait: float, quiet: float, count: float = float("inf")) -> None:
        self._wait, self._quiet, self._count = wait, quiet, count
        self.changes = 0
        self._due_at = float("inf")
        self._heard_at = float("-inf")

    def note(self, now: float, changes: int, *, urgent: bool = False) -> None:
        """Record that messages arrived. Even those that changed nothing show that an import is under way."""
        self._heard_at = now
        self.count(now, changes, urgent=urgent)

    def count(self, now: float, changes: int, *, urgent: bool = False) -> None:
        """Record changes, without waiting for them to stop."""
        if changes:
            self.changes += changes
            self._due_at = min(self._due_at, now if urgent or self.changes >= self._count else now + self._wait)

    def is_quiet(self, now: float) -> bool:
        return now - self._heard_at >= self._quiet

    def is_due(self, now: float) -> bool:
        overdue = now - self._due_at
        return overdue >= 0 and (self.is_quiet(now) or overdue >= PATIENCE_SECONDS)

    def retry(self, at: float) -> None:
        """Be due again then, or sooner if further changes call for it."""
        self._due_at = min(self._due_at, at)

    def clear(self) -> None:
        self.changes, self._due_at = 0, float("inf")
