"""`streamfilter status`."""

import json
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streamfilter.bus import open_bus
from streamfilter.cli.options import KAFKA, with_settings
from streamfilter.cli.since import local_time
from streamfilter.cli.terminal import plain
from streamfilter.settings import Settings

if TYPE_CHECKING:
    from streamfilter.ops.overview import Overview


@with_settings(KAFKA)
def status(
    settings: Settings,
    format: Literal["text", "json"] = "text",
    check: Annotated[bool, typer.Option("--check", help="Exit with status 1 if anything needs attention.")] = False,
) -> None:
    """Say how the system is doing, and what needs attention.

    It names flooded and silent members, so its output is confidential.
    """
    from streamfilter.ops.findings import findings, inbox_state
    from streamfilter.ops.overview import Observer

    with open_bus(settings) as bus, Observer(settings, bus) as observer:
        overview, inbox = observer.look(), inbox_state(settings, bus, time.time())
    problems = list(findings(overview, inbox, settings, time.time()))
    if format == "json":
        model, training = overview.model, overview.trainer.training
        fields = (
            vars(overview)
            | overview.volumes._asdict()
            | overview.reach._asdict()
            | {"inbox_lag": inbox.lag, "problems": problems}
        )
        fields["model"] = model and {"version": model.version, "published_at": model.published_at}
        fields["training"] = training and training.model_dump(include={"outcome", "reason", "at"})
        fields["live"] = overview.trainer.live.model_dump()
        del fields["volumes"], fields["reach"], fields["trainer"]
        typer.echo(json.dumps(fields, indent=2))
    else:
        for name, value in _lines(overview, inbox.lag, settings):
            typer.echo(f"{name:<14}{plain(value)}")
        typer.echo("\nNeeds attention:" if problems else "\nNothing needs attention.")
        for problem in problems:
            typer.echo(f"- {plain(problem)}")
    if check and problems:
        raise typer.Exit(1)


def _lines(overview: "Overview", inbox_lag: int | None, settings: Settings) -> Iterator[tuple[str, str]]:
    from streamfilter.ops.overview import WINDOW_DAYS

    yield "Bus", f"Kafka at {settings.kafka}" if settings.kafka else f"embedded, in {settings.data_dir}"
    if model := overview.model:
        yield "Model", f"{model.version}{' (pinned)' * overview.pinned}, published {local_time(model.published_at)}"
    else:
        yield "Model", "none"
    if training := overview.trainer.training:
        yield "Last training", f"{training.outcome}, {local_time(training.at)}: {training.reason}"
    if (live := overview.trainer.live).precision is not None and live.recall is not None:
        figures = f"precision {live.precision:.2f}, recall {live.recall:.2f}"
        yield "Live quality", f"{figures}, on {live.linked:,} documents that were later debated"
    yield "Members", f"{overview.members:,}{' (in recess)' * overview.recess}"
    yield f"Last {WINDOW_DAYS} days", f"{overview.documents:,} documents, {overview.notifications:,} notifications"
    if (reach := overview.reach).unreached:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in reach.unreached.items())
        yield "To nobody", f"{reach.unreached_share:.0%} of {reach.policy_documents:,} policy documents ({reasons})"
    if silent := overview.volumes.silent:  # no problem in itself: a large parliament always has some
        yield "Silent", f"nothing in that time for {', '.join(silent)}"
    if overview.last_routed:
        yield "Last routed", local_time(overview.last_routed)
    yield "Filter lag", f"{sum(overview.lag.values()):,}"
    if inbox_lag is not None:
        yield "Inbox lag", f"{inbox_lag:,}"
    if overview.backfill_waiting or overview.backfill_routed:
        loaded = f"{overview.backfill_routed:,} loaded in the last {WINDOW_DAYS} days"
        yield "Backfill", f"{overview.backfill_waiting:,} waiting, {loaded}"
    yield "Dead letters", f"{overview.dead_letters:,} in the last day"
