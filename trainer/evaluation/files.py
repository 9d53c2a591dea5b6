"""Results as JSON and CSV."""

import csv
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from trainer.evaluation.measures import Costs
from trainer.evaluation.outside import OutsideResult
from trainer.evaluation.protocols import Plan
from trainer.evaluation.trials import BASELINE, MASKED, Result

if TYPE_CHECKING:
    from trainer.evaluation.paper import PaperTables

FORMAT = 1
FILES = ("results.json", "summary.csv", "members.csv", "comparisons.csv", "report.html")


def write_results(
    folder: Path, plan: Plan, costs: Costs, results: Sequence[Result], paper: "PaperTables | None" = None
) -> None:
    """Write the results on debates. An undefined figure is null, or an empty cell."""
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
    about = {"debates": len(plan.debates), "trainings": sum(map(len, plan.runs)), "costs": costs._asdict()}
    about |= {"correlations": paper.correlations, "regression": paper.regression} if paper else {}
    _write(folder, {"protocol": plan.protocol} | about, entries)


def write_outside_results(folder: Path, results: Sequence[OutsideResult]) -> None:
    """Write the results on labelled documents."""
    _write(folder, {"protocol": "documents"}, [result._asdict() for result in results])


def _write(folder: Path, about: dict[str, Any], entries: list[dict[str, Any]]) -> None:
    """The baseline and the masked views go apart, so that `results` holds just what was asked for."""
    parts: dict[str, list[dict[str, Any]]] = {"results": [], "comparisons": []}
    tables: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for entry in entries:
        asked = entry["method"] != BASELINE and not entry["view"].endswith(MASKED)
        parts["results" if asked else "comparisons"].append(entry)
        key = {"method": entry["method"], "view": entry["view"]}
        bounds = {
            f"{name}_{end}": bound
            for name, both in entry.get("intervals", {}).items()
            for end, bound in zip(("low", "high"), both, strict=True)
        }
        tables["summary.csv" if asked else "comparisons.csv"].append(key | entry["summary"] | bounds)
        for mp_id, figures in entry.get("members", {}).items() if asked else ():
            tables["members.csv"].append(key | {"member": mp_id} | figures)
    for name in FILES:
        (folder / name).unlink(missing_ok=True)  # it would describe an earlier run
    everything = {"format": FORMAT} | about | parts
    (folder / "results.json").write_bytes(orjson.dumps(everything, option=orjson.OPT_INDENT_2))
    for name, rows in tables.items():
        _write_csv(folder / name, rows)


def _write_csv(path: Path, rows: list[dict[str, Any]]) -> None:
    # The byte-order mark is how Excel learns that accented ids are UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([rows[0], *(map(_cell, row.values()) for row in rows)])


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return "'" * value.startswith(("=", "+", "-", "@")) + value  # a spreadsheet would run it as a formula
    return "" if math.isnan(value) else f"{value:.6g}"
