"""Precision-recall, ROC and calibration plots, over all pairs of a document and a member."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from streamfilter.arrays import Floats
from trainer.evaluation.trials import Result

_POINTS = 300
_MIN_PAIRS = 10
"""A calibration bin with fewer is noise, and is left out."""
_STYLE = {"font.size": 10, "axes.spines.top": False, "axes.spines.right": False, "svg.hashsalt": "streamfilter"}


def colour(index: int) -> str:
    """A method's colour: ten strong ones, then ten pale ones."""
    return to_hex(colormaps["tab20"](2 * index % 20 + index // 10 % 2))


def plots(results: Sequence[Result]) -> dict[str, str]:
    """Each plot's title, and its SVG as a data URL."""
    kinds = {
        "Precision and recall": (_precision_recall, "recall", "precision"),
        "ROC": (_roc, "fallout", "recall"),
        "Calibration": (_calibration, "mean score", "share that was relevant"),
    }
    drawn = {}
    with rc_context(_STYLE):  # type: ignore[arg-type]
        for title, (draw, across, up) in kinds.items():
            figure = Figure(figsize=(3.9, 3.7), layout="constrained")
            axes = figure.subplots()
            axes.set(xlabel=across, ylabel=up, xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
            axes.grid(color="#e8e8e8")
            if draw is not _precision_recall:
                axes.plot([0, 1], [0, 1], color="#999", linestyle=":", linewidth=1)
            for index, result in enumerate(results):
                if result.outcome.pairs()[1].any():
                    draw(axes, result, colour(index))
            figure.savefig(svg := BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
            drawn[title] = f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
    return drawn


def _precision_recall(axes: Axes, result: Result, tint: str) -> None:
    scores, relevant = result.outcome.pairs()
    precision, recall, _ = precision_recall_curve(relevant, scores)
    _curve(axes, recall[:-1], precision[:-1], (result.summary["micro_recall"], result.summary["micro_precision"]), tint)


def _roc(axes: Axes, result: Result, tint: str) -> None:
    scores, relevant = result.outcome.pairs()
    if not relevant.all():
        fallout, recall, _ = roc_curve(relevant, scores)
        _curve(axes, fallout, recall, (result.summary["micro_fallout"], result.summary["micro_recall"]), tint)


def _calibration(axes: Axes, result: Result, tint: str) -> None:
    scores, relevant = result.outcome.pairs()
    bins = np.minimum(scores * 10, 9).astype(int)
    sizes = np.bincount(bins)
    mean, share = (np.bincount(bins, values)[sizes >= _MIN_PAIRS] for values in (scores, relevant))
    sizes = sizes[sizes >= _MIN_PAIRS]
    axes.plot(mean / sizes, share / sizes, color=tint, marker="o", markersize=3, linewidth=1.4)


def _curve(axes: Axes, x: Floats, y: Floats, served: tuple[float, float], tint: str) -> None:
    """Points evenly spaced along the line, so that the file stays small, and a dot where the thresholds fall."""
    length = np.cumsum(np.abs(np.diff(x, prepend=x[0])) + np.abs(np.diff(y, prepend=y[0])))
    kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], _POINTS)))
    axes.plot(x[kept], y[kept], color=tint, linewidth=1.4)
    axes.plot(*served, color=tint, marker="o", markeredgecolor="white", markersize=7, zorder=3, clip_on=False)
