import io
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from crc32c import crc32c
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.sparse import csr_array

from streamfilter.demo import parliament
from streamfilter.errors import ModelError
from streamfilter.model.model import Member, Model
from streamfilter.model.store.bundle import FORMAT, Bundle, DamagedError
from streamfilter.model.store.packing import Packed


def packed(model):
    return b"".join(Packed(model).chunks(published_at=5.0))


def read(data):
    return Bundle(io.BytesIO(data), "v1").model()


def holding(value):
    return Model((), None, None, None, {"value": value})


def round_trip(value):
    return read(packed(holding(value))).info["value"]


def with_manifest(data, edit, number=FORMAT):
    header, manifest, blocks = data.split(b"\n", 2)
    manifest = edit(manifest) + b"\n"
    header = json.loads(header) | {"format": number, "crc32c": crc32c(manifest, number - 1)}
    return json.dumps(header).encode() + b"\n" + manifest + blocks


def test_a_model_scores_the_same_after_a_round_trip(small_model):
    documents = parliament.documents(12)
    loaded = read(packed(small_model))
    assert np.array_equal(loaded.score(documents).scores, small_model.score(documents).scores)
    assert (loaded.members, loaded.version) == (small_model.members, "v1")
    assert loaded.info == small_model.info | {"published_at": 5.0}


keys = st.text() | st.sampled_from(["kind", "fields", "tuple", "dict", "array", "float"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.builds(Member, st.text()),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys | st.integers(), inner),
    max_leaves=8,
)


@given(values | st.lists(st.text(max_size=3), min_size=65, max_size=70).map(tuple))
def test_any_tree_of_values_comes_back_with_its_types(value):
    assert repr(round_trip(value)) == repr(value)


@given(
    arrays.arrays(
        arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_any_numeric_array_comes_back_fit_for_compiled_loops(array):
    _, loaded = round_trip((np.ones(3, np.uint8), array.T))
    np.testing.assert_array_equal(loaded, array.T.astype(array.dtype.newbyteorder("=")), strict=True)
    assert all(loaded.flags[flag] for flag in ("C_CONTIGUOUS", "ALIGNED", "WRITEABLE"))


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_a_sparse_array_keeps_its_order_and_types(index):
    sparse = csr_array((np.float32([1, 2]), np.array([4, 1], index), np.array([0, 2, 2], index)), shape=(2, 6))
    loaded = round_trip(sparse)
    assert (loaded.shape, loaded.indices.tolist(), loaded.data.tolist()) == ((2, 6), [4, 1], [1, 2])
    assert (loaded.dtype, loaded.indices.dtype) == (np.float32, sparse.indices.dtype)


def test_a_shared_array_is_stored_and_loaded_once():
    array = np.arange(1000.0)
    first, second = round_trip((array, array))
    assert first is second
    assert len(packed(holding((array, array)))) < 1.2 * array.nbytes


def test_loading_makes_no_second_copy(tmp_path):
    array = np.ones(2**22)
    (path := tmp_path / "bundle").write_bytes(packed(holding(array)))
    tracemalloc.start()
    with path.open("rb") as file:
        Bundle(file, "v1").model()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert array.nbytes < peak < 1.2 * array.nbytes


@pytest.mark.parametrize("value", [np.array([print]), {1}, print])
def test_what_would_need_pickle_is_refused(value):
    with pytest.raises(ModelError, match="a bundle cannot hold"):
        Packed(holding(value))


def test_every_changed_byte_and_every_cut_is_noticed():
    data = packed(holding((np.arange(8), tuple("w" * 65))))
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(DamagedError, match="model v1 is damaged"):
                read(damaged)


@pytest.mark.parametrize(
    "newer",
    [
        lambda data: with_manifest(data, bytes, FORMAT + 1),
        lambda data: with_manifest(data, lambda text: text.replace(b'"kind":"member"', b'"kind":"os.system"')),
        lambda data: with_manifest(data, lambda text: text.replace(b'"dormant"', b'"party"')),
    ],
    ids=["format", "kind", "field"],
)
def test_a_newer_bundle_asks_for_an_upgrade(newer):
    with pytest.raises(ModelError, match="upgrade streamfilter") as raised:
        read(newer(packed(holding(Member("a")))))
    assert not isinstance(raised.value, DamagedError)


def test_a_field_added_since_takes_its_default():
    older = with_manifest(packed(holding(Member("a"))), lambda text: text.replace(b',"dormant":false', b""))
    assert read(older).info["value"] == Member("a")


def test_the_digest_depends_on_the_model_alone(small_model):
    assert Packed(read(packed(small_model))).digest == Packed(small_model).digest
    assert Packed(replace(small_model, info={})).digest != Packed(small_model).digest
