import os
import signal

import pytest

from streamfilter.errors import StreamfilterError
from streamfilter.ops.supervisor import supervising
from tests.filter.harness import until


def shell(script):
    """The service's name arrives as $0."""
    return ["sh", "-c", script]


def test_a_killed_service_is_restarted_and_the_others_are_left_alone(tmp_path):
    def pids(name):
        supervisor.check()
        return list(map(int, (tmp_path / name).read_text().split())) if (tmp_path / name).exists() else []

    command = shell('echo $$ >> "$FOLDER/$0"; exec cat')
    with supervising(["a", "b"], os.environ | {"FOLDER": str(tmp_path)}, command=command) as supervisor:
        os.kill(until(lambda: pids("a"))[0], signal.SIGKILL)
        until(lambda: len(pids("a")) == 2)
        started = pids("a") + until(lambda: pids("b"))
    assert len(started) == 3
    for pid in started:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_a_service_that_cannot_start_ends_the_run():
    with (
        pytest.raises(StreamfilterError, match="a failed 3 times on starting"),
        supervising(["a"], os.environ, command=shell("exit 1")) as supervisor,
    ):
        until(supervisor.check)


def test_a_service_that_will_not_stop_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr("streamfilter.ops.supervisor.STOP_SECONDS", 0.2)
    pid = tmp_path / "pid"
    with supervising(["a"], os.environ, command=shell(f"trap '' TERM; echo $$ > '{pid}'; exec sleep 200")):
        until(lambda: pid.exists() and pid.read_text())
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
