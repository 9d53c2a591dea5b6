import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the CLI does: spinning threads would starve the other worker
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

pytest_plugins = [f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).parent.glob("fixtures/[a-z]*.py"))]


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("STREAMFILTER_REAL_DATA")):
        pytest.skip("STREAMFILTER_REAL_DATA names no folder of real corpora")
    return Path(folder).resolve()
