"""`streamfilter score`."""

import gc
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import orjson
import typer

from streamfilter.cli.inputs import InputFiles, with_inputs
from streamfilter.cli.options import Format, FormatFlag, with_settings
from streamfilter.cli.routing import RosterFlag, TodayFlag, VersionFlag, load_model, read_directory, warn_of_lookalikes
from streamfilter.cli.terminal import plain
from streamfilter.members import Directory
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from streamfilter.routing import Routed

_CAUSES = {"model": "", "interest": "declared interest: ", "rule": "always-send rule: ", "mention": "named: "}
_NAME_WIDTH = 40


@with_settings()
@with_inputs
def score(
    settings: Settings,
    inputs: InputFiles,
    output: FormatFlag = Format.table,
    mp: Annotated[list[str] | None, typer.Option(metavar="ID", help="Show this member alone. Repeatable.")] = None,
    roster: RosterFlag = None,
    today: TodayFlag = None,
    version: VersionFlag = None,
) -> None:
    """Print the notifications that documents would give, without sending them."""
    from streamfilter.routing import Router
    from streamfilter.routing.standing import standings

    directory = read_directory(roster, inputs) if roster else Directory()
    model = load_model(settings, version, directory)
    warn_of_lookalikes(directory, model.columns)
    router = Router(model, directory, today)
    people = standings(directory, model.members, router.today)
    documents = inputs.documents()
    if mp:
        chosen = tuple(directory.known(mp_id, model.columns) for mp_id in mp)
        documents = (document.model_copy(update={"only_for": chosen}) for document in documents)
    gc.freeze()  # or each collection would walk all that the libraries have loaded
    if output is Format.jsonl:
        lines = (
            b"\n".join(one.notifications.values()) + b"\n" for one in router.stream(documents) if one.notifications
        )
        sys.stdout.buffer.writelines(lines)
    else:
        names = {p.id: plain(p.id if p.name in (None, p.id) else f"{p.name} ({p.id})") for p in people}
        sys.stdout.writelines(_table(router.stream(documents), names))
    sys.stdout.flush()


def _table(results: Iterable["Routed"], names: dict[str, str]) -> Iterator[str]:
    """Laid out here, a document at a time: Rich would hold every row, and take far longer than scoring does."""
    from streamfilter.routing.unreached import REASONS

    width = min(max(map(len, ["Member", *names.values()])), _NAME_WIDTH)
    heading = f"  {'Member':{width}}  Score  Threshold  Why\n"
    for routed in results:
        document = routed.document
        rows = [heading, "\n", plain(f"{document.id}: {document.title}" if document.title else document.id), "\n"]
        for mp_id, event in routed.notifications.items():
            data = orjson.loads(event)["data"]
            why = _CAUSES[data["cause"]] + plain(", ".join(data["terms"]))
            rows.append(f"  {names[mp_id]:{width}}  {data['score']:5.3f}  {data['threshold']:9.3f}  {why}\n")
        if reason := routed.reason:
            rows.append(f"  nobody: {REASONS[reason]}\n")
        yield "".join(rows)
        heading = ""
