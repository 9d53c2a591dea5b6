"""What each command loads. Imports are most of a short command's time, and of an idle service's memory."""

import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from streamfilter.cli.main import app
from streamfilter.demo import parliament
from streamfilter.inbox.database import Database
from streamfilter.model.store import ModelStore

_REPORTING = """
import atexit, sys, types
from streamfilter.cli.main import main
atexit.register(lambda: print(*(n for n, m in sys.modules.items() if type(m) is types.ModuleType), file=sys.stderr))
main()
"""


def loaded_by(*arguments):
    """The modules that have run by the end of a command, which must succeed."""
    done = subprocess.run([sys.executable, "-c", _REPORTING, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    loaded = set(done.stderr.splitlines()[-1].split())
    assert "typer" in loaded
    return loaded


@pytest.fixture
def data_dir(embedded_settings, small_model):
    ModelStore(embedded_settings.models_location).publish(small_model)
    with Database(embedded_settings) as database:
        database.ping()
    return embedded_settings.data_dir


def test_help_imports_no_command():
    assert not {"pydantic", "numpy", "rich", "streamfilter.settings", "streamfilter.cli.score"} & loaded_by("--help")


def test_help_says_of_each_command_what_its_own_help_says():
    group, listing = typer.main.get_group(app), CliRunner().invoke(app, ["--help"], terminal_width=500).output
    rows = dict(line.split(maxsplit=1) for line in listing.partition("Commands:\n")[2].splitlines())
    assert rows == {name: group.get_command(None, name).get_short_help_str(400) for name in group.list_commands(None)}


def test_status_loads_neither_the_model_nor_the_channels(data_dir):
    assert not {"numpy", "httpx", "jinja2", "alembic", "rich", "kafka"} & loaded_by("status", "--data-dir", data_dir)


def test_score_loads_compiled_loops_without_the_compiler(data_dir, tmp_path):
    (tmp_path / "one.jsonl").write_bytes(parliament.documents(1)[0].dump())
    command = "score", tmp_path / "one.jsonl", "--data-dir", data_dir
    loaded_by(*command)  # compiles whatever is not cached yet
    compiler = {"numba.np.arraymath", "numba.cpython.randomimpl", "scipy.linalg"}
    others = {"numpy.f2py", "sklearn", "sqlalchemy", "fsspec", "rich", "kafka", "prometheus_client", "py3langid"}
    assert not (compiler | others) & loaded_by(*command)
