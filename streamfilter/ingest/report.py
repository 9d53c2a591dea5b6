"""What was read, skipped and refused."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from streamfilter.errors import RecordError

PROBLEMS_KEPT = 1000


class Skip(RecordError):
    """Raised for a sound file that rightly gives no records, such as a superseded day."""


class ListOfPersons(Skip):
    """Raised once a list of persons has been added to `Context.people`. It gives no speeches or documents."""

    def __init__(self) -> None:
        super().__init__("a list of persons: it names the speakers of transcripts, and `members import` takes it")


class WrongKindOfFile(RecordError):
    """The file is not what was asked for. It is refused if the user named it, and skipped in a folder or archive."""


def wrong_encoding(encoding: str, likely: str = "cp1252") -> str:
    """The reason for refusing bytes that are not text."""
    return f"it is not {encoding.upper()}: save it as UTF-8, or name its encoding, as in --encoding {likely}"


class Problem(NamedTuple):
    """A file or a record that was left out."""

    outcome: Literal["skipped", "refused"]
    place: str
    reason: str


@dataclass
class Report:
    """Counts and problems, filled in while files are read. Skipped input needs no action, and refused input does."""

    on_problem: Callable[[Problem], None] | None = None
    """Sees every problem as it arises."""
    on_progress: Callable[[float, float | None], None] | None = None
    """Takes the bytes read so far, and the total if it is known."""
    read: int = 0
    skipped: int = 0
    refused: int = 0
    problems: list[Problem] = field(default_factory=list)
    """The first `PROBLEMS_KEPT` of each outcome."""
    notes: dict[str, dict[str, None]] = field(default_factory=dict)
    """For each thing that a reader had to decide, the first `PROBLEMS_KEPT` ids or places that it concerns."""

    def note(self, decision: str, subject: str) -> None:
        if len(subjects := self.notes.setdefault(decision, {})) < PROBLEMS_KEPT:
            subjects[subject] = None

    def skip(self, place: str, reason: str) -> None:
        self.skipped += 1
        self._record(Problem("skipped", place, reason), self.skipped)

    def refuse(self, place: str, reason: str) -> None:
        self.refused += 1
        self._record(Problem("refused", place, reason), self.refused)

    def summary(self) -> str:
        return f"{self.read:,} read, {self.skipped:,} skipped, {self.refused:,} refused"

    def _record(self, problem: Problem, count: int) -> None:
        if count <= PROBLEMS_KEPT:
            self.problems.append(problem)
        if self.on_problem:
            self.on_problem(problem)
