import gc
import threading
import weakref

from streamfilter.demo import parliament
from streamfilter.events import Preferences
from streamfilter.filter.swap import SwapPacing
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.filter.harness import until


def test_a_replaced_model_is_freed_at_once(small_model, tmp_path):
    """A filter's full collections are rare, so whatever a cycle holds would pile up with each swap."""
    store = ModelStore(tmp_path)
    store.publish(small_model)
    documents = [one.model_copy(update={"tags": tags}) for one in parliament.documents(3) for tags in (one.tags, ())]
    directory = Directory([Preferences(mp_id="saltmarsh", interests=["ferries"], always_words=["tidal"])])
    Router(small_model, directory).route(documents)  # compiling holds on to its callers
    gc.disable()
    try:
        model = store.load()
        assert Router(model, directory).score(documents)
        parts = [weakref.ref(part) for part in (model, model.vocabulary, model.scorer, model.outside)]
        del model
        assert [part() is None for part in parts] == [True] * 4
    finally:
        gc.enable()


def test_a_load_begins_after_the_full_batch_under_way_and_small_batches_go_on_during_it(monkeypatch):
    monkeypatch.setattr("streamfilter.filter.swap._LONGEST_WAIT_SECONDS", 600)
    pacing, begun, done = SwapPacing(), threading.Event(), threading.Event()

    def load():
        with pacing.loading():
            begun.set()
            done.wait(600)

    with pacing.batch() as share:
        (loader := threading.Thread(target=load, daemon=True)).start()
        assert share == 1
        assert not begun.wait(0.1)
    until(begun.is_set)
    with pacing.batch() as share:
        assert share < 1
    done.set()
    loader.join()
    with pacing.batch() as share:
        assert share == 1
