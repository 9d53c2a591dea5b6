"""`streamfilter explain`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from streamfilter.bus import Bus, open_bus
from streamfilter.cli.inputs import InputFiles, with_optional_inputs
from streamfilter.cli.options import KAFKA, Format, FormatFlag, with_settings
from streamfilter.cli.routing import RosterFlag, TodayFlag, VersionFlag, load_model, read_directory, warn_of_lookalikes
from streamfilter.cli.terminal import plain, print_table
from streamfilter.documents.withdrawals import read_withdrawals
from streamfilter.errors import SettingsError
from streamfilter.events import Document, Routing, Withdrawal
from streamfilter.filter.replay import last_published
from streamfilter.members import Directory
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from streamfilter.routing import Router
    from streamfilter.routing.standing import Standing


@with_settings(KAFKA)
@with_optional_inputs
def explain(
    settings: Settings,
    inputs: InputFiles,
    mp: Annotated[str, typer.Option(metavar="ID", help="The member.")],
    text: Annotated[str | None, typer.Option(help="A title or a text to explain.")] = None,
    published: Annotated[str | None, typer.Option("--document", metavar="ID", help="A published document.")] = None,
    words: Annotated[int, typer.Option(min=1, metavar="N", help="How many words of the profile to show.")] = 20,
    output: FormatFlag = Format.table,
    roster: RosterFlag = None,
    today: TodayFlag = None,
    version: VersionFlag = None,
) -> None:
    """Say why a member does or does not get a document. Without one, show the words that define the member.

    The roster and the office's preferences come from the bus, unless --roster names a file.
    """
    from streamfilter.routing import Router
    from streamfilter.routing.standing import standings

    directory, past, withdrawal = Directory(), None, None
    if published or (not roster and (settings.kafka or any(settings.data_dir.glob("bus.*")))):
        with open_bus(settings) as bus:
            directory, past = Directory.read(bus), _look_up(bus, published) if published else None
            withdrawal = read_withdrawals(bus).get(published) if published else None
    if roster:
        directory = read_directory(roster, inputs)
    model = load_model(settings, version, directory)
    if roster:
        warn_of_lookalikes(directory, model.columns)
    router = Router(model, directory, today)
    main_id = directory.known(mp, model.columns)
    person = next(one for one in standings(directory, model.members, router.today) if one.id == main_id)
    if text is not None:
        if not text.strip():
            raise SettingsError("--text is empty")
        one_line = len(text) <= 300 and "\n" not in text
        _decision(router, Document(id="text", title=text) if one_line else Document(id="text", text=text), mp, output)
    if past:
        document, routing = past
        then = routing and {
            "notified": not set(routing.notified).isdisjoint(directory.ids_of(mp)),
            "model_version": routing.model_version,
        }
        _decision(router, document, mp, output, then or None, withdrawal)
    for document in inputs.documents() if inputs.files else ():
        _decision(router, document, mp, output)
    if text is None and not published and not inputs.files:
        _profile(router, directory, person, words, output)


def _look_up(bus: Bus, document_id: str) -> tuple[Document, Routing | None]:
    if (published := last_published(bus, [document_id]).get(document_id)) is None:
        raise SettingsError(f"{bus.topics.documents} has no document {document_id}: it may have expired. Give its file")
    with bus.reader(bus.topics.routings) as reader:
        *_, routing = None, *(message.value for message in reader.drain() if message.key == document_id)
    return Document.parse(published.value), Routing.parse(routing) if routing else None


def _decision(
    router: "Router",
    document: Document,
    mp_id: str,
    output: Format,
    then: dict[str, object] | None = None,
    withdrawal: Withdrawal | None = None,
) -> None:
    from streamfilter.routing.unreached import REASONS

    why, reason = router.why(document, mp_id), router.route([document])[0].reason
    if output is Format.jsonl:
        context = {"document_id": document.id, "model_version": router.model.version, "when_published": then}
        context |= {"withdrawn_at": withdrawal.withdrawn_at.isoformat()} if withdrawal else {}
        typer.echo(json.dumps(asdict(why) | context | {"reason": reason}, ensure_ascii=False))
        return
    typer.echo(plain(f"{document.id}: {document.title}" if document.title else document.id))
    _lines(
        Then=then and f"{'Sent' if then['notified'] else 'Not sent'}, by model {then['model_version']}.",
        Withdrawn=withdrawal
        and f"On {withdrawal.withdrawn_at:%Y-%m-%d}, so nobody gets it now. {withdrawal.reason or ''}",
        **{"Now" if then else "Verdict": why.message},
        Score=why.score is not None and f"{why.score:.4f}, against a threshold of {why.threshold:.4f}",
        Words=", ".join(why.terms),
        Passage=why.passage,
        Others=reason and f"It reaches nobody: {REASONS[reason]}.",
    )


def _profile(router: "Router", directory: Directory, person: "Standing", size: int, output: Format) -> None:
    model, chosen = router.model, directory.preferences_of(person.id)
    learnt = [member for member in model.members if member.id in directory.ids_of(person.id)]
    words = model.profile(max(learnt, key=lambda member: member.debates).id, size) if learnt else []
    interests, unusable = directory.interests_of(person.id), router.unusable(person.id)
    if output is Format.jsonl:
        choices = chosen.model_dump(exclude={"mp_id"}) | {"interests": interests, "unusable": unusable}
        typer.echo(json.dumps(person._asdict() | choices | {"words": dict(words)}, ensure_ascii=False))
        return
    typer.echo(plain(f"{person.id}: {person.name}" if person.name else person.id))
    _lines(
        Status=person.status,
        Model=f"{person.model}, from {person.debates:,} debates ({model.version})" if learnt else "none yet",
        Volume=chosen.volume and f"{chosen.volume:+d}",
        Interests="; ".join(interests),
        Struck="; ".join(chosen.struck_words),
        Always="; ".join(chosen.always_words + chosen.always_tags),
        Muted="; ".join(chosen.mute_words + chosen.mute_tags),
        Mentions=not chosen.mentions and "switched off",
        Ignored=unusable and f"{'; '.join(unusable)} (no word to look for)",
    )
    if words:
        print_table(("Word", "Weight"), ((word, f"{weight:.3f}") for word, weight in words))


def _lines(**facts: object) -> None:
    typer.echo("".join(f"  {label:10} {plain(value)}\n" for label, value in facts.items() if value))
