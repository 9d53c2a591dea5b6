import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest

from streamfilter.model.rules import MemberThresholds
from streamfilter.model.store import ModelStore
from streamfilter.model.store.watcher import ModelWatcher
from tests.filter.harness import filtering, until
from tests.model.store.test_store import damage


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path)


def test_the_old_model_is_served_while_the_new_one_is_prepared(store, small_model):
    entered, released, threads = threading.Semaphore(0), threading.Semaphore(1), set()

    def prepare(model):
        threads.add(threading.current_thread())
        entered.release()
        assert released.acquire(timeout=60)

    with ModelWatcher(store, interval=0.01, prepare=prepare) as watcher:
        assert watcher.wait(0.05) is None
        first = store.publish(small_model)
        assert watcher.wait(60).version == first
        second = store.publish(small_model)
        assert all(entered.acquire(timeout=60) for _ in range(2))
        assert watcher.model.version == first
        released.release()
    assert watcher.model.version == second
    assert threading.current_thread() not in threads


@pytest.mark.parametrize("fault", ["damaged", "missing", "pointer", "nonsense"])
def test_a_fault_keeps_the_previous_model_until_a_good_one_comes(store, tmp_path, small_model, fault):
    watcher, first = ModelWatcher(store, interval=0), store.publish(small_model)
    watcher.refresh()
    nonsense = replace(small_model, rule=MemberThresholds(np.full(len(small_model.members), np.nan)))
    second = store.publish(nonsense if fault == "nonsense" else small_model)
    if fault == "damaged":
        damage(tmp_path, second)
    elif fault == "missing":
        (tmp_path / f"{second}.bundle").unlink()
    elif fault == "pointer":
        (tmp_path / "latest").write_bytes(b"\xff")
    watcher.refresh()
    watcher.refresh()
    assert (watcher.model.version, watcher.failures) == (first, 1)
    assert watcher.error

    third = store.publish(small_model)
    watcher.refresh()
    assert (watcher.model.version, watcher.error) == (third, None)


def test_a_start_beside_a_damaged_pin_goes_back_and_never_forward(store, tmp_path, small_model):
    first, second, _ = (store.publish(small_model) for _ in range(3))
    store.pin(second)
    sound = (tmp_path / f"{second}.bundle").read_bytes()
    damage(tmp_path, second)
    watcher = ModelWatcher(store, interval=0)
    watcher.refresh()
    assert watcher.model.version == first
    assert "damaged" in watcher.error

    (tmp_path / f"{second}.bundle").write_bytes(sound)
    watcher.refresh()
    assert (watcher.model.version, watcher.error) == (second, None)


def test_an_emptied_store_fails_the_filters_health_check_until_it_is_refilled(
    embedded_settings, small_model, monkeypatch
):
    monkeypatch.setattr("streamfilter.model.store.watcher.LOST_AFTER_SECONDS", 0)
    store = ModelStore(embedded_settings.models_location)
    store.publish(small_model)
    with filtering(embedded_settings) as service:
        until(lambda: not service.why_not_ready())
        shutil.rmtree(store.location)
        until(lambda: service.answer("/healthz").status == 503)
        assert b"the model store has been emptied or deleted" in service.answer("/healthz").body
        store.publish(small_model)
        until(lambda: service.answer("/healthz").status == 200)
