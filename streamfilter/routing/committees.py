"""Tags that are tied to a committee, whose members then get every document that has one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from streamfilter.members import Directory
from streamfilter.members.groups import committees, plain


class CommitteeRule:
    """Finds the committee members whom a document's tags reach. No preference of theirs stops it."""

    def __init__(self, directory: Directory, people: Mapping[str, int]) -> None:
        """`people` has the index of each person who can be notified, by id."""
        self._by_tag: defaultdict[str, dict[int, str]] = defaultdict(dict)
        sitting = {plain(name): mp_ids for name, mp_ids in committees(directory).items()} if directory.ties else {}
        for name, tie in sorted(directory.ties.items()):
            members = {people[mp_id]: tie.committee for mp_id in sitting.get(plain(name), ()) if mp_id in people}
            for tag in tie.tags:
                self._by_tag[plain(tag)] |= members

    def __bool__(self) -> bool:
        return bool(self._by_tag)

    def match(self, tags: Iterable[str]) -> list[tuple[int, str]]:
        """Each person who is reached, in order, with their committee."""
        return sorted({k: v for tag in tags for k, v in self._by_tag.get(plain(tag), {}).items()}.items())
