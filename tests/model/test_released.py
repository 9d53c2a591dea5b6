"""Stores written with format 1. They must open, and score alike, in every later release: never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

from streamfilter.events import Document
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router

RELEASED = Path(__file__).with_name("format-1")
EXPECTED = json.loads((RELEASED / "expected.json").read_text())


@pytest.mark.parametrize("method", EXPECTED["scores"])
def test_a_released_store_scores_as_it_did(method):
    model = ModelStore(str(RELEASED / method)).load()
    scores = model.score([Document(**fields) for fields in EXPECTED["documents"]]).scores
    assert scores == pytest.approx(np.array(EXPECTED["scores"][method]), abs=2e-4)


def test_a_released_network_gives_the_same_scores_alerts_and_reasons(tmp_path):
    expected = json.loads((RELEASED / "auto-network.json").read_text())
    clause = "Subsection four applies to a relevant instrument.\n"
    documents = [
        Document(**fields | ({"text": clause * fields["filler"] + fields["text"]} if "filler" in fields else {}))
        for fields in expected["documents"]
    ]
    released, store = ModelStore(str(RELEASED / "auto-network")).load(), ModelStore(tmp_path)
    store.publish(released)
    for model in released, store.load():
        assert model.scorer.for_titles.layers
        assert model.scorer.for_texts.layers
        assert model.score(documents).scores == pytest.approx(np.array(expected["scores"]), abs=2e-5)
        sent = [
            [n.id, n.subject, n.data.threshold, [*n.data.terms], n.data.passage] for n in Router(model).score(documents)
        ]
        assert sent == expected["notifications"]
        assert [word for word, _ in model.profile("saltmarsh")] == expected["profile"]
