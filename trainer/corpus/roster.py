"""The roster's part in training: it corrects who spoke and as what, and the corpus shows what it should list."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from shlex import quote
from typing import Literal, NamedTuple

from streamfilter.events import Intervention, Role
from streamfilter.members import Directory
from streamfilter.model.model import Member
from streamfilter.text import fold
from streamfilter.text.analysis import words
from trainer.corpus.debates import Corpus

_SIMILAR_NAMES, _SIMILAR_WORDS = 0.9, 0.7
_CHAIR_DEBATES, _CHAIR_SHARE, _SHORT_TURN = 5, 0.3, 1 / 6


class Finding(NamedTuple):
    """Something for the operator to check. `str` gives it as one line."""

    kind: Literal["duplicate", "chair"]
    mp_ids: tuple[str, ...]
    """For a duplicate, the id to keep and then its alias."""
    message: str

    def __str__(self) -> str:
        return self.message


def apply_roster(interventions: Iterable[Intervention], directory: Directory) -> Iterator[Intervention]:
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
    """Ids with nearly the same name. Each is offered as an alias of the busiest one that it resembles."""
    debates: defaultdict[str, set[int]] = defaultdict(set)
    for index, debate in enumerate(corpus.debates):
        for mp_id in debate.speakers:
            debates[mp_id].add(index)
    by_word: defaultdict[str, list[int]] = defaultdict(list)
    kept: list[tuple[Member, list[str]]] = []
    for member in sorted(corpus.members, key=lambda member: -member.debates):
        name = words(fold(member.name or member.id))
        for index in sorted({index for word in name for index in by_word[word]}):
            main, main_name = kept[index]
            # Two who often meet in a debate are two people. A slip of the pen happens once or twice.
            if _alike(name, main_name) and len(debates[member.id] & debates[main.id]) <= 2:
                yield Finding(
                    "duplicate",
                    (main.id, member.id),
                    f"probable duplicate: {member.id} (debates: {member.debates}) may be {main.id} ({main.debates}). "
                    f"If so: streamfilter members edit {quote(main.id)} --alias {quote(member.id)}",
                )
                break
        else:
            for word in name:
                by_word[word].append(len(kept))
            kept.append((member, name))


def _alike(one: list[str], other: list[str]) -> bool:
    """The same words in any order, a name within a fuller one, or a slip of spelling. Numbers must agree."""
    first, second = "".join(one), "".join(other)
    if list(filter(str.isdigit, first)) != list(filter(str.isdigit, second)):
        return False
    fewer, more = sorted((set(one), set(other)), key=len)
    if fewer == more or (len(fewer) > 1 and fewer < more):
        return True
    odd = ["".join(word for word in name if word not in fewer & more) for name in (one, other)]
    return _similar(first, second, _SIMILAR_NAMES) and _similar(odd[0], odd[1], _SIMILAR_WORDS)


def _similar(one: str, other: str, least: float) -> bool:
    matcher = SequenceMatcher(None, one, other)
    return matcher.quick_ratio() >= least and matcher.ratio() >= least
