import gc
import weakref

from streamfilter.demo import parliament
from streamfilter.events import Preferences
from streamfilter.members import Directory
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router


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
