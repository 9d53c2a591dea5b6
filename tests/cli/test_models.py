import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from streamfilter.cli.main import app
from streamfilter.errors import ModelError
from streamfilter.model.store import ModelStore
from streamfilter.model.store.training import TrainerState, Training


@pytest.fixture
def store(tmp_path, small_model):
    store = ModelStore(tmp_path)
    for _ in range(3):
        store.publish(replace(small_model, info=small_model.info | {"gate": {"check": "trial", "reason": "it held"}}))
    return store


@pytest.fixture
def models(tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(app, ["models", *arguments, "--models", str(tmp_path)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


def test_an_empty_store_is_not_an_error(models):
    assert "There is no model in" in models("list")
    assert models("list", "--format", "jsonl") == ""


def test_rollback_pin_and_unpin_move_what_is_in_service(store, models):
    def states():
        return [json.loads(line)["state"] for line in models("list", "--format", "jsonl").splitlines()]

    assert states() == [["in service", "latest"], [], []]
    assert store.versions()[1] in models("rollback")
    assert states() == [["latest"], ["in service", "pinned"], []]
    models("rollback")
    assert states() == [["latest"], [], ["in service", "pinned"]]
    models("pin", "V2")
    assert store.current() == store.versions()[1]
    models("unpin")
    assert states() == [["in service", "latest"], [], []]
    with pytest.raises(ModelError, match="'9' is not in"):
        models("pin", "9")


def test_list_tells_of_an_unreadable_bundle_and_a_refused_training(store, models, tmp_path):
    (tmp_path / f"{store.versions()[0]}.bundle").write_bytes(b"")
    store.save_trainer_state(TrainerState(training=Training(outcome="refused", reason="it would flood", at=0)))
    listed = models("list")
    assert all(version in listed for version in store.versions())
    assert "unreadable" in listed
    assert "Last training, 1970-01-01T00:00:00Z: refused: it would flood" in listed


def test_show_gives_the_gates_findings(store, models):
    assert "it held" in models("show", "1")
    facts = json.loads(models("show", "--format", "jsonl"))
    assert (facts["version"], facts["debates"], facts["languages"]) == (store.current(), 60, ["en"])


def test_prune_spares_a_pin(store, models):
    first, second, third = store.versions()
    store.pin(first)
    assert models("prune") == "Nothing to delete.\n"
    assert second in models("prune", "--keep", "1")
    assert store.versions() == [first, third]
