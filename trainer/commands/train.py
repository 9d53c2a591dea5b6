"""`streamfilter train`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamfilter.cli.inputs import InputFiles, with_inputs
from streamfilter.cli.options import LANGUAGE, METHOD, flag, with_settings
from streamfilter.cli.terminal import plain, progress

if TYPE_CHECKING:
    from streamfilter.members import Directory
    from streamfilter.model.model import Model
    from streamfilter.model.store import ModelStore
    from streamfilter.settings import Settings
    from trainer.corpus import Corpus
    from trainer.methods import Progress

Roster = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A roster, whose aliases and roles correct the speakers.")
]
Authored = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Documents whose `authors` show what those members care about.")
]
BETA = flag("beta", float, "Above 1 favours recall, and below 1 precision. [default: 1]", "B")
_FINDINGS_SHOWN = 10
_AFTER_EDITS = (
    "The trainer follows such edits by itself. For train, run `streamfilter members export > roster.jsonl`, "
    "and add --roster roster.jsonl"
)


def read_corpus(inputs: InputFiles, roster: Path | None, authored: Path | None) -> tuple["Corpus", "Directory"]:
    """The command's files as a corpus, and the roster under which they were read."""
    from streamfilter.cli.routing import read_directory, warn_of_lookalikes
    from streamfilter.errors import SettingsError
    from streamfilter.members import Directory
    from trainer.corpus.roster import corpus_of

    directory = read_directory(roster, inputs) if roster else Directory()
    documents = [document for document in inputs.documents([authored]) if document.authors] if authored else []
    if authored and not documents:
        raise SettingsError(f"no document in {authored} has `authors`, a list of member ids")
    corpus = corpus_of(inputs.interventions(), directory, documents)
    if roster:
        warn_of_lookalikes(directory, (member.id for member in corpus.members))
    return corpus, directory


@with_settings(LANGUAGE, METHOD, BETA)
@with_inputs
def train(
    inputs: InputFiles,
    settings: "Settings",
    roster: Roster = None,
    authored: Authored = None,
    force: Annotated[bool, typer.Option("--force", help="Skip the gate of a store that a trainer maintains.")] = False,
    all_findings: Annotated[
        bool, typer.Option("--all-findings", help=f"List every doubtful speaker, not the first {_FINDINGS_SHOWN}.")
    ] = False,
    rules: Annotated[bool, typer.Option("--rules", help="Print each member's decision tree as rules.")] = False,
) -> None:
    """Learn members' interests from files of speeches, and publish the model.

    A method is auto, timeless, paper, paper-smote, paper-combined, svm, naive-bayes, rocchio, tree, knn, boosting or
    committee. Choices may follow it, as in svm,weighting=binary,threshold=rcut.
    """
    from streamfilter.errors import SettingsError
    from streamfilter.model.store import ModelStore
    from trainer.corpus.roster import findings
    from trainer.methods import make_fitter

    fitter = make_fitter(settings.method, settings.language, beta=settings.beta)
    if rules and getattr(getattr(fitter, "choices", None), "learner", None) != "tree":
        raise SettingsError("--rules prints decision trees: add --method tree")
    store = ModelStore(settings.models_location)
    pinned = store.pinned()  # also finds an unusable store before the long work
    gated = not force and store.last_training() is not None
    corpus, _ = read_corpus(inputs, roster, authored)
    with progress("Training") as update:
        model = _through_gate(corpus, store, settings, update) if gated else fitter.fit(corpus, progress=update)
    version = store.publish(model)

    doubts = findings(corpus)
    for finding in doubts[: None if all_findings else _FINDINGS_SHOWN]:
        print(plain(finding), file=sys.stderr)
    if len(doubts) > _FINDINGS_SHOWN and not all_findings:
        print(f"and {len(doubts) - _FINDINGS_SHOWN:,} more doubtful speakers (--all-findings)", file=sys.stderr)
    if doubts:
        print(_AFTER_EDITS, file=sys.stderr)
    if rules:
        from trainer.classic.learners import tree

        for member in model.members:
            print(plain(member.id), *map(plain, tree.rules(model, member.id)), sep="\n  ")
    dormant = sum(member.dormant for member in model.members)
    print(
        plain(
            f"published {version} to {store.location}: method {model.info['method']}, "
            f"language {'+'.join(model.vocabulary.analysis.languages)}, {_some(len(corpus.debates), 'debate')}, "
            f"{_some(len(model.members), 'member')}"
            + (f" ({dormant:,} dormant, notified only if on the roster)" * bool(dormant))
        )
    )
    if pinned:
        print(f"{pinned} is pinned, and stays in use until `streamfilter models unpin`", file=sys.stderr)


def _through_gate(corpus: "Corpus", store: "ModelStore", settings: "Settings", progress: "Progress") -> "Model":
    from streamfilter.model.store.bundle import DamagedError
    from trainer.gate import Gate, RefusedError

    serving = None
    with suppress(DamagedError):  # training is the cure for that
        serving = store.load() if store.current() in store.versions() else None
    try:
        return Gate.configured(settings).build(corpus, serving, progress)
    except RefusedError as error:
        raise RefusedError(
            f"a trainer maintains {store.location}, and its gate refuses this model: {error}. Nothing was published: "
            "use --models for another store, or --force"
        ) from None


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
