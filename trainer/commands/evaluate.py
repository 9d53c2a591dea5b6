"""`streamfilter evaluate`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from streamfilter.cli.inputs import InputFiles, with_inputs
from streamfilter.cli.options import LANGUAGE, with_settings
from streamfilter.cli.terminal import plain, print_table, progress
from streamfilter.errors import SettingsError, needs_extra
from streamfilter.settings import Settings
from trainer.commands.train import BETA, Authored, Roster, read_corpus

if TYPE_CHECKING:
    from trainer.evaluation.measures import Costs
    from trainer.evaluation.outside import OutsideTest
    from trainer.evaluation.protocols import Plan
    from trainer.evaluation.tables import ResultTable

_Protocol = Literal["live", "paper", "holdout", "kfold"]
_Output = Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="For the JSON, CSV and HTML.")]
_Documents = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Test on these documents, each with `relevant` member ids. Repeatable."),
]


@with_settings(LANGUAGE, BETA)
@with_inputs
def evaluate(
    inputs: InputFiles,
    settings: Settings,
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", metavar="NAME", help="A method as for train, or all. Repeat it to compare."),
    ] = None,
    protocol: Annotated[_Protocol | None, typer.Option(help="How to split the debates. [default: live]")] = None,
    documents: _Documents = None,
    output: _Output = Path("evaluation"),
    miss_cost: Annotated[float, typer.Option(min=0, metavar="X", help="In utility; a right alert is worth 1.")] = 1.0,
    false_alert_cost: Annotated[float, typer.Option(min=0, metavar="X", help="In utility.")] = 1.0,
    min_debates: Annotated[int, typer.Option(min=1, metavar="N", help="Judge members with this many debates.")] = 10,
    repeats: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Random splits. [default: 5 for paper, 1 for holdout]")
    ] = None,
    folds: Annotated[int, typer.Option(min=2, metavar="K", help="For kfold.")] = 5,
    dev: Annotated[
        bool, typer.Option("--dev", help="Leave out the last fifth, or half the --documents: use this while tuning.")
    ] = False,
    paper_tables: Annotated[
        bool, typer.Option("--paper-tables", help="Rebuild the paper's tables and its threshold regression.")
    ] = False,
    roster: Roster = None,
    authored: Authored = None,
) -> None:
    """Measure how well methods route the debates in files of speeches, or labelled documents. No model is published."""
    from trainer.evaluation.measures import Costs
    from trainer.evaluation.outside import OutsideTest
    from trainer.evaluation.protocols import make_plan
    from trainer.methods import METHODS, make_fitter

    asked = methods or ["paper" if paper_tables else settings.method]
    names = list(dict.fromkeys(name for given in asked for name in (METHODS if given == "all" else [given])))
    preset, _, overrides = names[0].partition(",")
    if paper_tables and (len(names) > 1 or preset != "paper" or protocol not in (None, "paper")):
        raise SettingsError("--paper-tables uses the paper protocol and one method: paper, or paper,CHOICE=VALUE")
    if documents and (protocol or repeats or paper_tables):
        raise SettingsError("--documents splits no debates, so it takes no --protocol, --repeats or --paper-tables")
    for name in names:  # a misspelt last method must not wait for all the others to be trained
        make_fitter(name, settings.language, beta=settings.beta)
    corpus, directory = read_corpus(inputs, roster, authored)
    if documents:
        return _on_documents(OutsideTest(corpus, directory, inputs.labelled(documents), dev), names, settings, output)
    costs, kind = Costs(settings.beta or 1.0, miss_cost, false_alert_cost), "paper" if paper_tables else protocol
    plan = make_plan(corpus, kind or "live", min_debates=min_debates, repeats=repeats, folds=folds, dev=dev)
    output.mkdir(parents=True, exist_ok=True)
    if paper_tables:
        return _paper_tables(plan, overrides, settings, costs, output)
    return _on_debates(plan, names, settings, costs, output)


def _on_debates(plan: "Plan", names: Sequence[str], settings: Settings, costs: "Costs", output: Path) -> None:
    from trainer.evaluation.files import write_results
    from trainer.evaluation.tables import debate_tables
    from trainer.evaluation.trials import BASELINE, BASELINE_METHOD, Result, try_method

    results: list[Result] = []
    for name in dict.fromkeys([*names, BASELINE_METHOD]):
        with progress(f"Evaluating {name if name in names else 'the baseline'}") as update:
            own = try_method(name, plan, language=settings.language, beta=settings.beta, costs=costs, progress=update)
        results += own * (name in names) + [replace(r, method=BASELINE) for r in own if name == BASELINE_METHOD]
        write_results(output, plan, costs, results)  # so that an interruption keeps the finished methods
    heading = f"{plan.protocol} protocol: {len(plan.debates):,} debates, {len(plan.judged):,} members judged"
    tables = list(debate_tables(plan, results, costs))
    _show(heading, tables, output, first=tables[:1], plan=plan, costs=costs, results=results)


def _paper_tables(plan: "Plan", overrides: str, settings: Settings, costs: "Costs", output: Path) -> None:
    from trainer.evaluation.files import write_results
    from trainer.evaluation.paper import rebuild
    from trainer.evaluation.tables import paper_tables

    with progress("Rebuilding the paper's tables") as update:
        paper = rebuild(plan, overrides=overrides, language=settings.language, costs=costs, progress=update)
    write_results(output, plan, costs, paper.results, paper)
    heading = f"paper protocol: {len(plan.debates):,} debates, {len(plan.judged):,} members judged"
    tables = list(paper_tables(paper))
    _show(heading, tables, output, first=tables, plan=plan, costs=costs, results=paper.results)


def _on_documents(test: "OutsideTest", names: Sequence[str], settings: Settings, output: Path) -> None:
    from trainer.evaluation.files import write_outside_results
    from trainer.evaluation.tables import outside_tables
    from trainer.evaluation.trials import BASELINE
    from trainer.methods import make_fitter

    output.mkdir(parents=True, exist_ok=True)
    results = []
    for label, name in [*zip(names, names, strict=True), (BASELINE, test.baseline)]:
        with progress(f"Evaluating {label}") as update:
            model = make_fitter(name, settings.language, beta=settings.beta).fit(test.corpus, progress=update)
            results += test.judge(label, model)
        write_outside_results(output, results)
    heading = f"{len(test.documents):,} labelled documents, {len(test.judged):,} members judged"
    tables = list(outside_tables(results))
    _show(f"{heading}. The baseline is {test.baseline}", tables, output, first=tables)


def _show(heading: str, tables: "Sequence[ResultTable]", output: Path, **report: Any) -> None:
    """Print the tables, and write the report if its libraries are installed."""
    from trainer.evaluation.files import FILES

    print(heading)
    for table in tables:
        print()
        print_table(table.columns, table.rows, title=table.title)
    try:
        with needs_extra("reports"):
            from trainer.evaluation.report import write_report
    except SettingsError as error:
        print(f"no HTML report: {error}", file=sys.stderr)
    else:
        write_report(output / "report.html", heading, **report)
    written = ", ".join(name for name in FILES if (output / name).exists())
    print(plain(f"wrote {written} in {output}"), file=sys.stderr)
