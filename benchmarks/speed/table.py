"""What one run measured, and the table's row for several runs."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

HEADING = "| Work | streamfilter | On one core | Peer | Ratio | On one core |\n|---|---|---|---|---|---|"


class Measured(NamedTuple):
    """Figures that were taken side by side."""

    work: str
    unit: str
    """How to write a figure, as in `{:.1f} s`."""
    ours: float
    on_one_core: float | None = None
    peer: float | None = None
    inverse: bool = False
    """The ratio is the peer's figure over ours, as for times."""

    def ratio(self, ours: float | None) -> float | None:
        if ours is None or self.peer is None:
            return None
        return self.peer / ours if self.inverse else ours / self.peer


def row(runs: Sequence[Measured]) -> str:
    """Each cell is the median over the runs. A ratio is taken within each run first."""

    def cell(unit: str, figures: Sequence[float | None]) -> str:
        return "" if None in figures else unit.format(median(figures))

    works, units, ours, on_one_core, peers, _ = zip(*runs, strict=True)
    figures = (cell(units[0], column) for column in (ours, on_one_core, peers))
    ratios = (cell("{:.2f}x", list(map(Measured.ratio, runs, column))) for column in (ours, on_one_core))
    return f"| {' | '.join([works[0], *figures, *ratios])} |"
