"""Results as tables of text, for the terminal and the report alike."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from trainer.evaluation.measures import TOP, Costs
from trainer.evaluation.outside import OutsideResult
from trainer.evaluation.protocols import Plan
from trainer.evaluation.trials import MASKED, Result

if TYPE_CHECKING:
    from trainer.evaluation.paper import PaperTables

_NAMES = {"f": "F", "break_even": "break-even", "roc_area": "ROC area", f"recall_at_{TOP}": f"recall at {TOP}"}
_HEADLINE = ("macro_f", "micro_f", "backbench_f")
_BOTH_WAYS = ("precision", "recall", "break_even", f"recall_at_{TOP}", "roc_area", "fallout", "accuracy", "utility")


class ResultTable(NamedTuple):
    """Figures formatted as text, under a title and column headings."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


def number(value: float, digits: int = 3) -> str:
    return "-" if math.isnan(value) else f"{value:,.{digits}f}"


def debate_tables(plan: Plan, results: Sequence[Result], costs: Costs) -> Iterator[ResultTable]:
    """An overview of every method and view, with and without names, and then each view's tables."""
    cells = {(r.method, r.view): " / ".join(number(r.summary[name]) for name in _HEADLINE) for r in results}
    yield ResultTable(
        "macro / micro / backbench F, beside a plain linear SVM",
        ["view", "method", "as written", "names masked"],
        [
            [view, method, cell, cells[method, view + MASKED]]
            for view in plan.views
            for (method, own), cell in cells.items()
            if own == view
        ],
    )
    for view in plan.views:
        for table in view_tables([result for result in results if result.view == view], costs):
            yield table._replace(title=f"{view} view: {table.title}")


def outside_tables(results: Sequence[OutsideResult]) -> Iterator[ResultTable]:
    """A table for each kind of labelled document."""
    for kind in dict.fromkeys(result.view.removesuffix(MASKED) for result in results):
        own = [result for result in results if result.view in (kind, kind + MASKED)]
        _, *shown = own[0].summary
        rows = [[r.method + r.view.removeprefix(kind), *(number(r.summary[name]) for name in shown)] for r in own]
        yield ResultTable(f"{kind}: {own[0].summary['documents']:,} documents", ["method", *map(_name, shown)], rows)


def view_tables(results: Sequence[Result], costs: Costs) -> Iterator[ResultTable]:
    """For the results of one view: the headline figures, the other measures, and the lead over the first method."""
    f = "F" if costs.beta == 1 else f"F{costs.beta:g}"
    names = [f"macro {f}", f"micro {f}", f"backbench {f}"]
    yield ResultTable(
        "F, with 95% intervals",
        ["method", *names],
        [[r.method, *(_within(r.summary[name], *r.intervals()[name]) for name in _HEADLINE)] for r in results],
    )
    if len(results) > 1:
        yield ResultTable(
            f"difference from {results[0].method}, with paired 95% intervals",
            ["method", *names],
            [[r.method, *(_within(*r.lead(results[0], name), sign="+") for name in _HEADLINE)] for r in results[1:]],
        )
    for measures in (_BOTH_WAYS[:4], _BOTH_WAYS[4:]):
        yield ResultTable(
            "macro / micro",
            ["method", *map(_name, measures)],
            [[r.method, *(_both(r, name) for name in measures)] for r in results],
        )
    load = {"never_alerted": 3, "alerts_a_week": 1, "training_seconds": 1, "documents_a_second": 0}
    load = {name: digits for name, digits in load.items() if name in results[0].summary}
    yield ResultTable(
        "alerts for each member, and speed in CPU time" if len(load) > 2 else "alerts for each member",
        ["method", *map(_name, load)],
        [[r.method, *(number(r.summary[name], digits) for name, digits in load.items())] for r in results],
    )


def member_table(result: Result, judged: Sequence[str]) -> ResultTable:
    """Each member's figures, those with most relevant documents first."""
    shown = {"relevant": 0, "precision": 3, "recall": 3, "f": 3, **dict.fromkeys(_BOTH_WAYS[2:], 3), "alerts_a_week": 1}
    order = sorted(range(len(judged)), key=lambda member: -result.members["relevant"][member])
    rows = [[judged[m], *(number(result.members[name][m], digits) for name, digits in shown.items())] for m in order]
    return ResultTable(result.method, ["member", *map(_name, shown)], rows)


def paper_tables(paper: "PaperTables") -> Iterator[ResultTable]:
    measures = ("f", "precision", "recall")
    yield ResultTable(
        "Tables 1 and 2: macro / micro",
        ["threshold", "balancing", *map(_name, measures)],
        [[*r.method.split(" / "), *(_both(r, name) for name in measures)] for r in paper.results],
    )
    yield ResultTable(
        "Table 3: correlation with the ideal threshold",
        ["feature", "unbalanced", "balanced"],
        [[feature, *map(number, own.values())] for feature, own in paper.correlations.items()],
    )
    yield ResultTable(
        "Regression to the threshold, on held-out members",
        ["balancing", *map(_name, paper.regression["none"])],
        [[balancing, *map(number, own.values())] for balancing, own in paper.regression.items()],
    )


def _name(measure: str) -> str:
    return _NAMES.get(measure, measure.replace("_", " "))


def _both(result: Result, measure: str) -> str:
    return " / ".join(number(result.summary[f"{average}_{measure}"]) for average in ("macro", "micro"))


def _within(value: float, low: float, high: float, sign: str = "") -> str:
    return f"{value:{sign}.3f} ({low:{sign}.3f}, {high:{sign}.3f})"
