"""The services of one `run` find each other through a folder, so that one port can answer for them all."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from types import SimpleNamespace
from typing import Self

from prometheus_client import Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families

FOLDER_VARIABLE = "STREAMFILTER_SUPERVISED_IN"
_TIMEOUT = 2
_NO_ANSWER = False, "not answering"


@dataclass(frozen=True)
class ServiceRegistry:
    """A folder with one file for each service, which holds its loopback port once it listens."""

    folder: Path

    @classmethod
    def inherited(cls) -> Self | None:
        """The registry of this process, if a supervisor started it."""
        folder = os.environ.get(FOLDER_VARIABLE)
        return cls(Path(folder)) if folder else None

    def register(self, name: str, port: int | None) -> None:
        """Say where a service listens, or with None that it is expected."""
        (self.folder / name).write_text(str(port or ""))

    def ask(self, path: str, *, but: str | None = None) -> dict[str, tuple[bool, str]]:
        """For each service, whether it answered with success, and its text."""
        ports = {file.name: file.read_text() for file in sorted(self.folder.glob("*")) if file.name != but}
        return {name: get(int(port), path) if port else _NO_ANSWER for name, port in ports.items()}


def get(port: int, path: str) -> tuple[bool, str]:
    """Whether the service on this loopback port answers with success, and its text."""
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=_TIMEOUT)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status == 200, response.read().decode()
    except (OSError, HTTPException):
        return _NO_ANSWER


def merge_metrics(own: bytes, others: Mapping[str, tuple[bool, str]]) -> bytes:
    """One page from several, with each metric declared once. A service that gave none counts as unhealthy."""
    merged: dict[str, Metric] = {}
    for page in [own.decode(), *(text for ok, text in others.values() if ok)]:
        for metric in text_string_to_metric_families(page):
            if merged.setdefault(metric.name, metric) is not metric:
                merged[metric.name].samples += metric.samples
    for name in (name for name, (ok, _) in others.items() if not ok):
        merged["streamfilter_healthy"].add_sample("streamfilter_healthy", {"service": name}, 0)
    return generate_latest(SimpleNamespace(collect=merged.values))
