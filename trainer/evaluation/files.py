"""Results as JSON and CSV."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from trainer.evaluation.measures import Costs
from trainer.evaluation.protocols import Plan
from trainer.evaluation.trials import Result

if TYPE_CHECKING:
    from trainer.evaluation.paper import PaperTables

FORMAT = 1


def write_results(
    folder: Path, plan: Plan, costs: Costs, results: Sequence[Result], paper: "PaperTables | None" = None
) -> None:
    """Write results.json, summary.csv and members.csv. An undefined figure is null, or an empty cell."""
    entries: list[dict[str, Any]] = [
        {
            "method": result.method,
            "view": result.view,
            "summary": result.summary,
            "intervals": result.intervals(),
            "members": {
                mp_id: {name: float(values[member]) for name, values in result.members.items()}
                for member, mp_id in enumerate(plan.judged)
            },
        }
        for result in results
    ]
    everything = {
        "format": FORMAT,
        "protocol": plan.protocol,
        "debates": len(plan.debates),
        "trainings": sum(map(len, plan.runs)),
        "costs": costs._asdict(),
        "results": entries,
    } | ({"correlations": paper.correlations, "regression": paper.regression} if paper else {})
    (folder / "results.json").write_bytes(orjson.dumps(everything, option=orjson.OPT_INDENT_2))
    summaries, members = [], []
    for entry in entries:
        key = {"method": entry["method"], "view": entry["view"]}
        bounds = {
            f"{name}_{end}": bound
            for name, both in entry["intervals"].items()
            for end, bound in zip(("low", "high"), both, strict=True)
        }
        summaries.append(key | entry["summary"] | bounds)
        members += [key | {"member": mp_id} | figures for mp_id, figures in entry["members"].items()]
    _write_csv(folder / "summary.csv", summaries)
    _write_csv(folder / "members.csv", members)


def _write_csv(path: Path, rows: list[dict[str, Any]]) -> None:
    # The byte-order mark is how Excel learns that accented ids are UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([rows[0], *(map(_cell, row.values()) for row in rows)])


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return "'" * value.startswith(("=", "+", "-", "@")) + value  # a spreadsheet would run it as a formula
    return "" if math.isnan(value) else f"{value:.6g}"
