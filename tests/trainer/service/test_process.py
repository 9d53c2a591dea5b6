"""The trainer with its real child process."""

import os
import shutil
import subprocess
import sys

import pytest

from streamfilter.bus import open_bus
from streamfilter.demo import parliament
from streamfilter.errors import ModelError, TrainingError
from streamfilter.events import RosterEntry
from streamfilter.model.store import ModelStore
from streamfilter.runtime import Service
from tests.trainer.auto.test_updates import is_update
from tests.trainer.service.rig import Rig
from trainer.corpus import Corpus
from trainer.service.process import ModelProcess, Stopped

CORPUS = Corpus.of(parliament.speeches(24))


@pytest.fixture
def service():
    return Service("trainer")


@pytest.fixture
def process(embedded_settings, service):
    process = ModelProcess(embedded_settings.model_copy(update={"language": "en"}), service)
    yield process
    process.close()


def test_earlier_work_outlasts_the_child_but_not_an_erasure(embedded_settings):
    speeches = parliament.speeches(240)
    with open_bus(embedded_settings) as bus, (rig := Rig(embedded_settings, bus)).stack:
        rig.send(speeches[:-4])
        assert rig.start(gate=False) == 1
        first, process = rig.store.load(), rig.trainer._process
        rig.send(speeches[-4:])
        assert (rig.wait(300), process._child) == (2, None)
        shutil.rmtree(rig.settings.models_location)
        assert rig.wait(5) == 1
        updated = rig.store.load()
        assert updated.info["interventions"] > first.info["interventions"]
        assert is_update(updated, first)

        def kept():
            return os.pread(process._kept.fileno(), 2**30, 0)

        assert b"ferry-cross" in kept()
        rig.send_member(RosterEntry(id="ferry-cross", erased=True))
        assert rig.wait(5) == 2
        assert b"ferry-cross" not in kept()


def test_a_killed_child_is_an_error_and_the_next_one_works(process, service):
    service.beat = lambda: process._child[0].kill()
    with pytest.raises(ModelError, match=r"ended with status -9.*enough memory"):
        process.models.fit(CORPUS, [], None)
    with pytest.raises(TrainingError, match="no speech"):
        process.models.fit(Corpus([]), [], None)


def test_a_stop_during_a_fit_ends_the_child_and_publishes_nothing(process, service, embedded_settings):
    service.beat = service.stopping.set
    with pytest.raises(Stopped):
        process.models.fit(CORPUS, [], None)
    child, _ = process._child
    process.rest()
    assert (child.returncode, ModelStore(embedded_settings.models_location).versions()) == (-9, [])


def test_a_child_refuses_another_release_and_ends_with_its_parent(process):
    process._release = "0.0.1"
    with pytest.raises(TrainingError, match=r"upgraded.*restart"):
        process.models.forget()
    child, _ = process._child
    child.stdin.close()
    assert child.wait(60) == 1


def test_the_trainer_itself_loads_no_large_library():
    code = "import sys, trainer.service.loop; print(*{'scipy', 'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
