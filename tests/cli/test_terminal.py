import contextlib
import io

from hypothesis import given, settings
from hypothesis import strategies as st
from rich import box
from rich.console import Console
from rich.table import Table

from streamfilter.cli.terminal import print_table

CELLS = st.text("ab 議é[]/", max_size=12).map(str.strip)


@settings(max_examples=30)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=5))
def test_a_table_that_fits_looks_as_rich_would_draw_it(rows):
    table = Table("Id", "Name", "Party", title="All", title_justify="left", box=box.SIMPLE_HEAD)
    table.show_edge = table.pad_edge = False
    for row in rows:
        table.add_row(*row)
    Console(file=(expected := io.StringIO()), width=400, markup=False).print(table)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        print_table(["Id", "Name", "Party"], rows, title="All")
    assert printed.getvalue() == expected.getvalue()


def test_a_row_that_does_not_fit_wraps(capsys):
    print_table(["Id", "Name"], [("north", "word " * 100)])
    lines = capsys.readouterr().out.splitlines()
    assert (len(lines), max(map(len, lines)) <= 400, "".join(lines).count("word")) == (4, True, 100)
