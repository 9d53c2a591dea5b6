"""Which members are told that a document names them."""

from collections.abc import Sequence

import numpy as np

from streamfilter.members import Directory
from streamfilter.model.model import Model
from streamfilter.text import Batch
from streamfilter.text.names import Mentions, NameFinder


class MentionRule:
    """The names of the people who can be notified, from the roster and the model, and who wants to hear of them."""

    def __init__(
        self, model: Model, directory: Directory, people: Sequence[str], previous: "MentionRule | None" = None
    ) -> None:
        """`previous` is the rule for the same model. Its finder is kept if no name has changed."""
        names: dict[str, list[str]] = {mp_id: [] for mp_id in people}
        others: list[str] = []
        listed = sorted(directory.roster.values(), key=lambda entry: entry.id != directory.canonical(entry.id))
        for mp_id, name, dormant in [
            *((entry.id, entry.name, False) for entry in listed),
            *((member.id, member.name, member.dormant and not directory.entry(member.id)) for member in model.members),
        ]:
            if name:
                (others if dormant else names.get(directory.canonical(mp_id), others)).append(name)
        self.names = [tuple(dict.fromkeys(own)) for own in names.values()]
        """Each person's names, the roster's first."""
        self._others: set[str] = set(others)
        self._finder: NameFinder = (
            previous._finder
            if previous and (previous.names, previous._others) == (self.names, self._others)
            else NameFinder(self.names, model.vocabulary, sorted(self._others))
        )
        self.wanted = np.array([directory.preferences_of(mp_id).mentions for mp_id in people], bool)
        """For each person, whether their office has mentions on."""

    def match(self, batch: Batch) -> Mentions:
        """The people whom each document mentions, whether or not they want to hear of it."""
        return self._finder.find(batch).without_lists()
