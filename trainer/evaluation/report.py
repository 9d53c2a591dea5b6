"""The HTML report: one file that needs no network and runs no script."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from trainer.evaluation.measures import Costs
from trainer.evaluation.plots import colour, plots
from trainer.evaluation.protocols import Plan
from trainer.evaluation.tables import ResultTable, member_table, view_tables
from trainer.evaluation.trials import Result


def write_report(
    path: Path,
    heading: str,
    first: Sequence[ResultTable],
    plan: Plan | None = None,
    costs: Costs = Costs(),  # noqa: B008
    results: Sequence[Result] = (),
) -> None:
    """Write the tables in `first` and, for results on a plan's debates, a section for each view."""
    sections = []
    for view in plan.views if plan else ():
        own = [result for result in results if result.view == view]
        sections.append(
            {
                "view": view,
                "documents": len(own[0].outcome.debates),
                "tables": list(view_tables(own, costs)),
                "legend": [(result.method, colour(index)) for index, result in enumerate(own)],
                "plots": plots(own),
                "members": [member_table(result, plan.judged) for result in own if plan],
            }
        )
    pages = Environment(loader=PackageLoader("trainer.evaluation", "."), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(
        heading=heading, plan=plan, costs=costs, first=first, sections=sections
    )
    path.write_text(page, encoding="utf-8")
