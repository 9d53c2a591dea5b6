"""The cache of compiled loops, each time in a new process, as on a later run."""

import os
import subprocess
import sys

import pytest

from streamfilter.processors import portable_processors

LOOPS = """
import numpy as np
from streamfilter.arrays import compiled

@compiled
def twice(value):
    return 2 * value

@compiled
def doubled(values):
    result = np.empty_like(values)
    for i in range(len(values)):
        result[i] = twice(values[i])
    return result
"""
CALL = """
import logging, sys, numpy, loops
logging.basicConfig(level="INFO")
assert "numba" not in sys.modules
{before}
assert loops.doubled(numpy.arange(3)).tolist() == [0, 2, 4]
print("numba.cpython.randomimpl" in sys.modules)
"""
# Permissions do not bind root, so this is how a folder comes to be read-only.
READ_ONLY = """
import numba.core.caching as caching
def refuse(*_): raise PermissionError
caching._CacheLocator.ensure_cache_path = caching.IndexDataCacheFile.save = refuse
"""
AS_A_SERVICE = "from streamfilter.compiler_process import compiling_apart; (block := compiling_apart()).__enter__()"


@pytest.fixture
def compiles(tmp_path):
    """Runs the loop in a new process, and says whether that process started the compiler."""
    (tmp_path / "loops.py").write_text(LOOPS)
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    env["PYTHONPATH"] = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])

    def run(before="", **variables):
        command = [sys.executable, "-c", CALL.format(before=before)]
        done = subprocess.run(command, env=env | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        run.log = done.stderr
        return done.stdout == "True\n"

    return run


def test_portable_code_in_a_read_only_folder_serves_this_processor(compiles):
    assert compiles(NUMBA_CPU_NAME=portable_processors()[0], NUMBA_CPU_FEATURES="")
    assert not compiles(READ_ONLY)
    assert not compiles.log


def test_with_nowhere_to_write_a_loop_is_compiled_all_the_same_and_the_log_says_so(compiles):
    assert compiles(READ_ONLY)
    assert "compiling loop 1 for this processor" in compiles.log


def test_a_service_has_its_loops_compiled_by_another_process_and_files_cut_short_are_made_again(compiles, tmp_path):
    assert not compiles(AS_A_SERVICE)
    files = [*tmp_path.glob("__pycache__/*doubled*.nbc"), *tmp_path.glob("__pycache__/*twice*.nbi")]
    assert len(files) == 2
    for file in files:
        file.write_bytes(b"")
    assert compiles()
    assert all(file.stat().st_size for file in files)


def test_a_loop_that_was_compiled_around_a_cached_one_stands_alone(compiles, tmp_path):
    assert compiles()
    for file in tmp_path.glob("__pycache__/*doubled*"):
        file.unlink()
    assert compiles()
    assert not compiles()
