"""The services under test, as the processes that an operator would run."""

import os
import subprocess
import sys
import urllib.request
from pathlib import Path

from tests.broker.cluster import free_ports
from tests.bus.helpers import until

PATIENCE = 120


class Process:
    """One service. Its log is kept across restarts."""

    def __init__(self, name, folder, arguments, settings):
        self.name, self.log = name, folder / f"{name}.log"
        self._command = [sys.executable, "-m", *arguments]
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("STREAMFILTER_")}
        (config := folder / "empty.toml").touch()
        own = {f"STREAMFILTER_{key.upper()}": str(value) for key, value in (settings | {"config": config}).items()}
        self._environment = inherited | own
        self.start()

    def start(self):
        [self._port] = free_ports(1)
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                [*self._command, f"--port={self._port}"],
                env=self._environment,
                cwd=Path(__file__).parents[2],
                stdout=log,
                stderr=log,
            )

    def wait_until_ready(self):
        until(self._ready, PATIENCE, every=0.1)

    def require_alive(self):
        if self.child.poll() is not None:
            raise RuntimeError(f"{self.name} ended by itself:\n{self.log.read_text()[-2000:]}")

    def restart(self):
        self.kill()
        self.start()
        self.wait_until_ready()

    def kill(self):
        self.child.kill()
        self.child.wait()

    def logged(self, words):
        return self.log.read_text().count(words)

    def _ready(self):
        self.require_alive()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{self._port}/readyz", timeout=5):
                return True
        except OSError:
            return False
