"""The trainer as it really runs: beside filters, on each bus, and as a process that gets killed."""

import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from typer.testing import CliRunner

from streamfilter.bus import Outgoing, open_bus
from streamfilter.cli.main import app
from streamfilter.demo import parliament
from streamfilter.filter import service as filter_service
from streamfilter.model.store import ModelStore, serial
from streamfilter.runtime import Service
from tests.trainer.gate.test_gate import shuffled
from trainer import service as trainer_service

SPEECHES = parliament.speeches(120)


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def send(bus, speeches):
    bus.publish(Outgoing(bus.topics.interventions, speech.id, speech.dump()) for speech in speeches)


@contextmanager
def running(serve, settings, **changes):
    service = Service("test")
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(serve, settings.model_copy(update=changes), service)
        try:
            until(lambda: future.done() or not service.why_not_ready())
            yield service
        finally:
            service.stopping.set()
            future.result()


def test_corruption_is_refused_and_a_rollback_reaches_filters_and_outlasts_training(bus_settings, bus):
    store, numbers = ModelStore(bus_settings.models_location), count()

    def routing():
        """Of a document about a topic that only the second model knows."""
        document = parliament.new_document().model_copy(update={"id": f"bill-{next(numbers)}"})
        bus.publish([Outgoing(bus.topics.documents, document.id, document.dump())])
        found = until(lambda: [message for message in routings.poll(0.5) if message.key == document.id])
        return json.loads(found[0].value)

    def routed_by(version):
        return until(lambda: (routed := routing())["model_version"] == version and routed)

    def models(command):
        assert CliRunner().invoke(app, ["models", command, "--models", store.location]).exit_code == 0

    send(bus, SPEECHES)
    with (
        running(trainer_service.serve, bus_settings, retrain_after=1, retrain_quiet=0.5) as trainer,
        running(filter_service.serve, bus_settings, instance="one"),
        running(filter_service.serve, bus_settings, instance="two"),
        bus.reader(bus.topics.routings) as routings,
    ):
        first = store.latest()
        send(bus, shuffled(SPEECHES))
        until(lambda: trainer.registry.get_sample_value("streamfilter_trainings_total", {"outcome": "refused"}))
        assert "Check the speakers" in store.last_training().reason
        assert routing()["model_version"] == store.latest() == first

        send(bus, SPEECHES + parliament.new_speeches())
        second = until(lambda: store.describe().info["debates"] == 132 and store.latest())
        assert parliament.CONVERT in routed_by(second)["notified"]

        models("rollback")
        routed_by(first)
        send(bus, parliament.new_speeches(16))
        third = until(lambda: store.describe("latest").info["debates"] == 136 and store.latest())
        time.sleep(1.5)  # long enough for a filter to have taken up the wrong model
        assert {routing()["model_version"] for _ in range(6)} == {first}

        models("unpin")
        routed_by(third)


_KILLED_BEFORE_RENAME = """
import os, pathlib, signal
rename = pathlib.Path.replace
def replace(old, new):
    if str(new).endswith(".bundle"):  # only the trainer's child writes one
        os.kill(os.getppid(), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)
    return rename(old, new)
pathlib.Path.replace = replace
"""


def test_killed_while_publishing_it_leaves_no_half_model_and_loses_nothing(
    embedded_settings, small_model, tmp_path, monkeypatch
):
    store = ModelStore(embedded_settings.models_location)
    first = store.publish(small_model)
    with open_bus(embedded_settings) as bus:
        send(bus, SPEECHES)
    flags = ["trainer", "--data-dir", embedded_settings.data_dir, "--retrain-quiet", "0"]
    (tmp_path / "sitecustomize.py").write_text(_KILLED_BEFORE_RENAME)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
        killed = subprocess.run([sys.executable, "-m", "streamfilter", *flags], capture_output=True, timeout=200)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert store.load().version == first

    with running(trainer_service.serve, embedded_settings, retrain_quiet=0):
        until(store.last_training)
    assert serial(store.latest()) > 1
    assert store.load().info["debates"] == 120
    assert not list((embedded_settings.data_dir / "models").glob("*.partial"))


def test_the_trainer_and_a_filter_share_a_store_on_s3(embedded_settings, s3_bucket):
    settings = embedded_settings.model_copy(update={"models": f"{s3_bucket}/models", "retrain_quiet": 0})
    with open_bus(settings) as bus, bus.reader(bus.topics.routings) as routings:
        send(bus, SPEECHES)
        document = parliament.documents(1)[0]
        bus.publish([Outgoing(bus.topics.documents, document.id, document.dump())])
        with running(trainer_service.serve, settings), running(filter_service.serve, settings):
            routed = json.loads(until(lambda: routings.poll(0.5))[0].value)
    assert routed["model_version"] == ModelStore(settings.models).last_training().version
    assert set(routed["notified"]) & parliament.interested(document.id)
