"""One contract for a folder, fsspec's memory and S3, and then what is particular to each."""

import runpy
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from streamfilter.demo import parliament
from streamfilter.errors import ModelError, SettingsError
from streamfilter.model.store import ModelStore, serial
from streamfilter.model.store.packing import Packed
from streamfilter.model.store.storage import open_storage
from streamfilter.model.store.training import TrainerState, Training


@pytest.fixture(params=["folder", "memory", "s3"])
def location(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("s3_bucket") + "/parliament/models"
    return str(tmp_path / "models") if request.param == "folder" else f"memory://{tmp_path}/models"


@pytest.fixture
def store(location):
    return ModelStore(location)


def damage(location, version):
    storage = open_storage(str(location))
    with storage.open(f"{version}.bundle") as file:
        data = bytearray(file.read())
    data[-1] ^= 1
    storage.write(f"{version}.bundle", [bytes(data)])


def test_an_empty_store_says_what_to_do(store):
    assert (store.current(), store.versions(), store.last_training()) == (None, [], None)
    assert store.prune(1) == store.erase("saltmarsh") == []
    with pytest.raises(ModelError, match=r"there is no model in .*streamfilter train"):
        store.load()


def test_another_process_sees_what_was_published(store, location, small_model):
    reader = ModelStore(location)
    assert reader.versions() == []
    large = replace(small_model, info={"ballast": np.arange(1_200_000)})
    versions = [store.publish(small_model), store.publish(large)]
    assert reader.versions() == versions
    loaded, documents = reader.load(), parliament.documents(4)
    assert loaded.version == reader.current() == versions[1]
    assert np.array_equal(loaded.info["ballast"], large.info["ballast"])
    assert np.array_equal(loaded.score(documents).scores, small_model.score(documents).scores)
    assert reader.describe("1").members == small_model.members


def test_a_rollback_outlasts_training_and_pruning(store, small_model):
    first, second = store.publish(small_model), store.publish(small_model)
    assert store.rollback() == first
    third = store.publish(small_model)
    assert store.prune(1) == [second]
    assert (store.current(), store.latest()) == (first, third)
    with pytest.raises(ModelError, match="no sound model older than"):
        store.rollback()
    store.unpin()
    assert store.current() == third


def test_a_damaged_version_is_never_pinned(store, location, small_model):
    first, second, _ = (store.publish(small_model) for _ in range(3))
    damage(location, second)
    with pytest.raises(ModelError, match="fails its checksum"):
        store.pin(second)
    assert store.rollback() == first


def test_a_write_that_fails_publishes_nothing(store, location, small_model, monkeypatch):
    first = store.publish(small_model)

    def half(self, published_at):
        yield b"half a bundle"
        raise OSError("no space left on device")

    monkeypatch.setattr(Packed, "chunks", half)
    with pytest.raises((OSError, ModelError), match="no space left"):
        store.publish(small_model)
    assert (store.versions(), store.load().version) == ([first], first)
    store.prune(5)
    assert sorted(open_storage(location).names()) == ["latest", f"{first}.bundle"]


def test_a_bundle_whose_pointer_was_never_written_is_not_served(store, location, small_model):
    first = store.publish(small_model)
    open_storage(location).write("v2-00000000.bundle", Packed(small_model).chunks(0))
    assert store.load().version == first
    assert serial(store.publish(small_model)) == 3


def test_erasure_leaves_no_trace_and_pointers_that_work(store, location, small_model):
    clean = store.publish(small_model.without(["saltmarsh"]))
    store.pin(store.publish(small_model))
    store.publish(small_model)
    storage = open_storage(location)
    storage.write("v4-00000000.bundle.1234abcd.partial", [b"saltmarsh"])
    published = store.describe().published_at

    assert len(store.erase("saltmarsh")) == 2
    assert store.versions()[0] == clean
    assert [serial(version) for version in (store.pinned(), store.latest())] == [2, 3]
    assert store.describe().published_at == published
    assert len(store.load().members) == len(small_model.members) - 1
    for name in storage.names():
        with storage.open(name) as file:
            assert b"saltmarsh" not in file.read().lower()
    assert store.erase("saltmarsh") == []


def test_the_trainers_state_is_kept(store):
    training = Training(outcome="refused", reason="it would flood members", at=1.5)
    store.save_trainer_state(TrainerState(training=training))
    assert store.last_training() == training
    store.save_trainer_state(TrainerState(format=2))
    with pytest.raises(ModelError, match="upgrade streamfilter"):
        store.last_training()


def test_erasure_deletes_a_damaged_bundle_and_falls_back(tmp_path, small_model):
    store = ModelStore(tmp_path)
    store.publish(small_model)
    damage(tmp_path, store.publish(small_model))
    store.erase("saltmarsh")
    assert store.versions() == [store.latest()]
    assert "saltmarsh" not in store.load().columns


def test_pruning_keeps_a_way_back_through_a_busy_day(tmp_path, small_model, monkeypatch):
    store = ModelStore(tmp_path)
    for day in (1, 2, 2, 40, 40, 40, 40):
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda day=day: day * 86_400.0)
            store.publish(small_model)
    store.prune(2, days=2)
    assert [serial(version) for version in store.versions()] == [3, 6, 7]


def test_files_and_new_folders_are_private(tmp_path, small_model):
    store = ModelStore(f"file://{tmp_path}/data/models")
    store.pin(store.publish(small_model))
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_publishers_at_once_get_their_own_numbers(location, small_model):
    with ThreadPoolExecutor(4) as pool:
        versions = list(pool.map(lambda _: ModelStore(location).publish(small_model), range(11)))
    assert [serial(version) for version in ModelStore(location).versions()] == list(range(1, 12))
    assert ModelStore(location).latest() == max(versions, key=serial)


def test_a_mistyped_bucket_is_named_and_not_created(s3_bucket, small_model):
    import s3fs

    store = ModelStore(f"{s3_bucket}x/models")
    for use in (store.current, store.versions, lambda: store.publish(small_model)):
        with pytest.raises(ModelError, match=f"the bucket of {s3_bucket}x/models does not exist"):
            use()
    assert not s3fs.S3FileSystem(skip_instance_cache=True).exists(f"{s3_bucket}x")


def test_a_killed_writers_lock_expires(s3_bucket, small_model, monkeypatch):
    monkeypatch.setattr("streamfilter.model.store.lease.EXPIRY_SECONDS", 0.3)
    open_storage(s3_bucket).write("lock", [b"a dead writer's token"])
    version = ModelStore(s3_bucket).publish(small_model)
    assert sorted(open_storage(s3_bucket).names()) == ["latest", f"{version}.bundle"]


def test_a_writer_that_lost_its_lock_writes_nothing(s3_bucket):
    stalled, other = open_storage(s3_bucket), open_storage(s3_bucket)
    with stalled.locked():
        other.write("lock", [b"the next writer's token"])
        with pytest.raises(ModelError, match="another writer has taken over"):
            stalled.write("latest", [b"v1"])
    assert {"lock", "latest"} & set(other.names()) == {"lock"}


def test_names_cannot_lead_out_of_the_store(tmp_path, small_model):
    store = ModelStore(tmp_path / "models")
    version = ModelStore(tmp_path).publish(small_model)
    store.publish(small_model)
    with pytest.raises(ModelError, match="is not in"):
        store.pin(f"../{version}")
    (tmp_path / "models" / "pin").write_text(f"../{version}")
    with pytest.raises(ModelError, match="does not name a version"):
        store.load()


def test_a_url_that_cannot_be_used_is_named_without_its_password():
    with pytest.raises(SettingsError, match="cannot use the model store nosuch://store/models") as raised:
        ModelStore("nosuch://user:hunter2@store/models")
    assert "hunter2" not in str(raised.value)


def test_an_s3_outage_is_an_error_and_not_an_empty_store(s3_bucket, monkeypatch):
    import fsspec

    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        options = {"endpoint_url": endpoint, "config_kwargs": {"retries": {"total_max_attempts": 1}}}
        monkeypatch.setitem(fsspec.config.conf, "s3", options)
        monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
        with pytest.raises(ModelError, match="cannot use the model store s3://"):
            ModelStore(s3_bucket).current()


def test_a_folder_needs_neither_fsspec_nor_scikit_learn(tmp_path, small_model):
    ModelStore(tmp_path).publish(small_model)
    script = (
        "import sys; from streamfilter.model.store import ModelStore as S; S(sys.argv[1]).load(); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert not {"fsspec", "sklearn"} & set(modules.stdout.split())


def test_a_folder_needs_nothing_that_windows_lacks(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "fcntl", None)
        places = runpy.run_path(sys.modules["streamfilter.model.store.storage"].__file__)
        patch.setattr(sys, "platform", "win32")
        folder = places["LocalStorage"](tmp_path / "models")
        with folder.locked():
            folder.write("latest", [b"v1"])
    assert folder.names() == ["latest"]
