"""`streamfilter evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streamfilter.cli.inputs import InputFiles, with_inputs
from streamfilter.cli.options import LANGUAGE, with_settings
from streamfilter.cli.terminal import plain, print_table, progress
from trainer.commands.train import BETA, Roster, read_corpus

if TYPE_CHECKING:
    from streamfilter.settings import Settings


_Protocol = Literal["live", "paper", "holdout", "kfold"]
_Output = Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="For the JSON, CSV and HTML.")]


@with_settings(LANGUAGE, BETA)
@with_inputs
def evaluate(
    inputs: InputFiles,
    settings: "Settings",
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", metavar="NAME", help="A method as for train, or all. Repeat it to compare."),
    ] = None,
    protocol: Annotated[_Protocol | None, typer.Option(help="How to split the debates. [default: live]")] = None,
    output: _Output = Path("evaluation"),
    miss_cost: Annotated[float, typer.Option(min=0, metavar="X", help="In utility; a right alert is worth 1.")] = 1.0,
    false_alert_cost: Annotated[float, typer.Option(min=0, metavar="X", help="In utility.")] = 1.0,
    min_debates: Annotated[int, typer.Option(min=1, metavar="N", help="Judge members with this many debates.")] = 10,
    repeats: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Random splits. [default: 5 for paper, 1 for holdout]")
    ] = None,
    folds: Annotated[int, typer.Option(min=2, metavar="K", help="For kfold.")] = 5,
    dev: Annotated[bool, typer.Option("--dev", help="Leave out the last fifth: use this while tuning.")] = False,
    paper_tables: Annotated[
        bool, typer.Option("--paper-tables", help="Rebuild the paper's tables and its threshold regression.")
    ] = False,
    roster: Roster = None,
) -> None:
    """Measure how well methods route the debates in files of speeches. No model is published."""
    from streamfilter.errors import SettingsError, needs_extra
    from trainer.evaluation import tables
    from trainer.evaluation.files import write_results
    from trainer.evaluation.measures import Costs
    from trainer.evaluation.protocols import make_plan
    from trainer.evaluation.trials import Result, try_method
    from trainer.methods import METHODS, make_fitter

    asked = methods or ["paper" if paper_tables else settings.method]
    names = list(dict.fromkeys(name for given in asked for name in (METHODS if given == "all" else [given])))
    preset, _, overrides = names[0].partition(",")
    if paper_tables and (len(names) > 1 or preset != "paper" or protocol not in (None, "paper")):
        raise SettingsError("--paper-tables uses the paper protocol and one method: paper, or paper,CHOICE=VALUE")
    language, beta = settings.language, settings.beta
    for name in names:  # a misspelt last method must not wait for all the others to be trained
        make_fitter(name, language, beta=beta)
    costs = Costs(beta or 1.0, miss_cost, false_alert_cost)
    kind = "paper" if paper_tables else protocol or "live"
    plan = make_plan(read_corpus(inputs, roster), kind, min_debates=min_debates, repeats=repeats, folds=folds, dev=dev)
    output.mkdir(parents=True, exist_ok=True)

    results: list[Result] = []
    first: list[tables.ResultTable] = []
    if paper_tables:
        from trainer.evaluation.paper import rebuild

        with progress("Rebuilding the paper's tables") as update:
            paper = rebuild(plan, overrides=overrides, language=language, costs=costs, progress=update)
        results, first = paper.results, list(tables.paper_tables(paper))
        write_results(output, plan, costs, results, paper)
    else:
        for name in names:
            with progress(f"Evaluating {name}") as update:
                results += try_method(name, plan, language=language, beta=beta, costs=costs, progress=update)
            write_results(output, plan, costs, results)  # so that an interruption keeps the finished methods

    print(f"{kind} protocol: {len(plan.debates):,} debates, {len(plan.judged):,} members judged")
    for table in first or [
        table._replace(title=f"{view} view: {table.title}")
        for view in plan.views
        for table in tables.view_tables([result for result in results if result.view == view], costs)
    ]:
        print()
        print_table(table.columns, table.rows, title=table.title)
    written = "results.json, summary.csv, members.csv"
    try:
        with needs_extra("reports"):
            from trainer.evaluation.report import write_report
    except SettingsError as error:
        (output / "report.html").unlink(missing_ok=True)  # it would describe an earlier run
        print(f"no HTML report: {error}", file=sys.stderr)
    else:
        write_report(output / "report.html", plan, costs, results, first)
        written += ", report.html"
    print(plain(f"wrote {written} in {output}"), file=sys.stderr)
