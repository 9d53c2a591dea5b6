"""Tables and progress bars. Users' text is printed as text: no markup, no control characters."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def plain(value: object) -> str:
    """The value on one line, with nothing that a terminal would obey."""
    return "" if value is None else _CONTROL.sub(" ", str(value))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, title: str | None = None) -> None:
    """Print to standard output. Cells wrap on a terminal, and stay on one line in a pipe."""
    from rich import box
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(
        *(Column(name, overflow="fold") for name in columns),
        title=title and plain(title),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 400
    cells = [list(map(plain, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip_longest(columns, *cells, fillvalue="")]
    if console.options.ascii_only or sum(widths) + 3 * (len(widths) - 1) > console.width:
        for row in cells:
            table.add_row(*row)
        console.print(table)
        return
    # Nothing wraps, so Rich need only draw the heading. It takes half a second for a thousand rows.
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    console.print(table)
    console.file.writelines("   ".join(map(set_cell_size, row, widths)) + "\n" for row in cells)
    console.file.flush()


@contextmanager
def progress(description: str) -> Iterator[Callable[[float, float | None], None]]:
    """Show a bar on standard error, if that is a terminal. Yields `update(done, total)`; the total may be None."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
