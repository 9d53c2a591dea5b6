"""The roster's part in training: it corrects who spoke and as what, and the corpus shows what it should list."""

import datetime as dt
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from shlex import quote
from typing import Literal, NamedTuple

from streamfilter.events import Document, Role
from streamfilter.members import Directory
from streamfilter.model.member import Member
from streamfilter.text import fold
from streamfilter.text.analysis import words
from trainer.corpus.debates import Corpus
from trainer.corpus.speeches import Speech

_SLIP_DEBATES = 2
"""A slip of the pen happens once or twice. A name that comes up more often is somebody's."""
_CHAIR_DEBATES, _CHAIR_SHARE, _SHORT_TURN = 5, 0.3, 1 / 6


class Finding(NamedTuple):
    """Something for the operator to check. `str` gives it as one line."""

    kind: Literal["duplicate", "chair"]
    mp_ids: tuple[str, ...]
    """For a duplicate, the id to keep and then its alias."""
    message: str

    def __str__(self) -> str:
        return self.message


def corpus_of(interventions: Iterable[Speech], directory: Directory, authored: Iterable[Document] = ()) -> Corpus:
    """Everything that a model learns from, under canonical ids and without the erased. An id's last record counts."""
    documents = []
    for document in {document.id: document for document in authored}.values():
        if authors := tuple(
            dict.fromkeys(directory.canonical(a) for a in document.authors if a not in directory.erased)
        ):
            documents.append(document.model_copy(update={"authors": authors}))
    return replace(
        Corpus.of(apply_roster(interventions, directory)),
        roster=[directory.roster[mp_id] for mp_id in directory.people() if mp_id in directory.roster],
        authored=sorted(documents, key=lambda document: (document.date or dt.date.min, document.id)),
    )


def apply_roster(interventions: Iterable[Speech], directory: Directory) -> Iterator[Speech]:
    """The speeches under canonical ids, with the roster's names and roles, and without those of the erased."""
    for speech in interventions:
        if speech.mp_id in directory.erased:
            continue
        if entry := directory.entry(speech.mp_id):
            role, name = _role(speech.role, entry.role_on(speech.date)), entry.name or speech.mp_name
            if (entry.id, name, role) != (speech.mp_id, speech.mp_name, speech.role):
                speech = speech.model_copy(update={"mp_id": entry.id, "mp_name": name, "role": role})
        yield speech


def _role(spoken: Role, listed: Role | None) -> Role:
    """The transcript knows who chaired this debate, and who spoke for the government. The roster knows the rest."""
    if listed is None or spoken == "chair" or (spoken, listed) == ("government", "member"):
        return spoken
    return listed


def findings(corpus: Corpus) -> list[Finding]:
    """Probable chairs among the speakers, then probable duplicates."""
    return [*_chairs(corpus), *_duplicates(corpus)]


def _chairs(corpus: Corpus) -> Iterator[Finding]:
    """A chair speaks more than once in a debate among others, and nearly always far more briefly than they do."""
    chaired: Counter[str] = Counter()
    for debate in corpus.debates:
        turns: defaultdict[str, list[int]] = defaultdict(list)
        for speech in debate.speeches:
            turns[speech.mp_id].append(len(speech.text))
        sizes = [len(speech.text) for speech in debate.speeches]
        for mp_id, own in turns.items():
            others = (sum(sizes) - sum(own)) / max(len(sizes) - len(own), 1)
            chaired[mp_id] += len(turns) > 2 and len(own) > 1 and sorted(own)[len(own) * 2 // 3] < others * _SHORT_TURN
    for member in corpus.members:
        if chaired[member.id] >= max(_CHAIR_DEBATES, member.debates * _CHAIR_SHARE):
            yield Finding(
                "chair",
                (member.id,),
                f"probable chair: {member.id} takes short turns between the others in {chaired[member.id]} of "
                f"{member.debates} debates. If so: streamfilter members edit {quote(member.id)} --role chair",
            )


def _duplicates(corpus: Corpus) -> Iterator[Finding]:
    """Ids that share a name, or where a rare one's name is a slip for one other's. Never two who met in a debate."""
    debates: defaultdict[str, set[int]] = defaultdict(set)
    for index, debate in enumerate(corpus.debates):
        for mp_id in debate.speakers:
            debates[mp_id].add(index)
    names = {member.id: _name_words(member) for member in corpus.members}
    by_word: defaultdict[str, list[Member]] = defaultdict(list)
    for member in corpus.members:
        for word in set(names[member.id]):
            by_word[word].append(member)
    for member in sorted(corpus.members, key=lambda member: -member.debates):
        name = names[member.id]
        others = {other.id: other for word in name for other in by_word[word] if other is not member}.values()
        alike = [other for other in others if names[other.id] == name]
        if not alike and member.debates <= _SLIP_DEBATES:
            bearers = {word: len(by_word[word]) for word in name}
            alike = [other for other in others if _is_slip(name, names[other.id], bearers)]
            alike = alike if len(alike) == 1 else []
        main = max([member, *alike], key=lambda one: (one.debates, one.id))
        if main is not member and not debates[member.id] & debates[main.id]:
            yield Finding(
                "duplicate",
                (main.id, member.id),
                f"probable duplicate: {member.id} (debates: {member.debates}) may be {main.id} ({main.debates}). "
                f"If so: streamfilter members edit {quote(main.id)} --alias {quote(member.id)}",
            )


def _name_words(member: Member) -> list[str]:
    """In the order in which they are spoken, also for `Fen, North`. Two surnames in another order are another name."""
    surname, _, given = (member.name or member.id).partition(",")
    return words(fold(f"{given} {surname}"))


def _is_slip(name: list[str], full: list[str], bearers: dict[str, int]) -> bool:
    """Whether `name` is `full` shortened, lengthened or misspelt. `bearers` counts who has each of its words."""
    if re.findall(r"\d", "".join(name)) != re.findall(r"\d", "".join(full)):
        return False
    if "".join(name) == "".join(full):
        return True
    shorter, longer = sorted((name, full), key=len)
    remaining = iter(longer)
    if len(shorter) > 1 and all(word in remaining for word in shorter):
        return len(shorter) > 2 or any(bearers[word] == 2 for word in shorter)  # two common words prove nothing
    odd = [pair for pair in zip(name, full, strict=False) if pair[0] != pair[1]]
    if len(name) != len(full) or len(odd) != 1 or bearers[odd[0][0]] > 1:
        return False
    wrong, right = odd[0]
    # Different names often differ in their first or last letter alone: Hernández and Fernández, Mario and María.
    if wrong[0] != right[0] or wrong[:-1] == right[:-1] or wrong[:-1] == right:
        return False
    kept = sum(block.size for block in SequenceMatcher(None, wrong, right).get_matching_blocks())
    return len(right) > 3 and kept >= max(len(wrong), len(right)) - 1
