"""Stores written with format 1. They must open, and score alike, in every later release: never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

from streamfilter.events import Document
from streamfilter.model.store import ModelStore

RELEASED = Path(__file__).with_name("format-1")
EXPECTED = json.loads((RELEASED / "expected.json").read_text())


@pytest.mark.parametrize("method", EXPECTED["scores"])
def test_a_released_store_scores_as_it_did(method):
    model = ModelStore(str(RELEASED / method)).load()
    scores = model.score([Document(**fields) for fields in EXPECTED["documents"]]).scores
    assert scores == pytest.approx(np.array(EXPECTED["scores"][method]), abs=2e-4)
