import gc
import weakref
from dataclasses import replace
from types import SimpleNamespace

import pytest

from streamfilter.model.store import ModelStore
from streamfilter.model.store.on_demand import KEEP_SECONDS, OnDemandWatcher


@pytest.fixture
def store(tmp_path, small_model):
    store = ModelStore(tmp_path)
    store.publish(small_model)
    return store


def test_the_members_and_the_version_are_known_without_loading_the_model(store, small_model, monkeypatch):
    monkeypatch.setattr(store, "load", lambda version: pytest.fail("it was loaded"))
    watcher = OnDemandWatcher(store)
    watcher.refresh()
    assert (watcher.version, watcher.members) == (store.current(), small_model.members)


def test_a_model_is_kept_current_while_in_use_and_freed_afterwards(store, small_model):
    time = SimpleNamespace(now=0)
    watcher = OnDemandWatcher(store, lambda: time.now)
    assert watcher.model.version == store.current()
    newer = store.publish(replace(small_model, info={"method": "newer"}))
    time.now += KEEP_SECONDS - 1
    watcher.refresh()
    held = weakref.ref(watcher.model)
    assert held().version == newer
    time.now += KEEP_SECONDS
    watcher.refresh()
    gc.collect()
    assert held() is None
    assert watcher.version == watcher.model.version == newer


def test_a_damaged_bundle_is_reported_and_the_one_before_serves(store, small_model, tmp_path):
    sound, damaged = store.current(), store.publish(replace(small_model, info={"method": "newer"}))
    (tmp_path / f"{damaged}.bundle").write_bytes(b"nonsense")
    watcher = OnDemandWatcher(store)
    watcher.refresh()
    assert "is damaged" in watcher.error
    assert watcher.version == watcher.model.version == sound


def test_an_emptied_store_is_noticed_though_no_model_is_loaded(store, tmp_path):
    watcher = OnDemandWatcher(store)
    watcher.refresh()
    (tmp_path / "latest").unlink()
    watcher.refresh()
    assert "no longer a model" in watcher.error
