"""A throw-away system for the demo: the real services as child processes, on an embedded bus of their own."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from streamfilter.bus import Bus, Outgoing, Reader, open_bus
from streamfilter.errors import StreamfilterError
from streamfilter.events import Document, Intervention, NotificationData
from streamfilter.filter import GROUP
from streamfilter.filter.subscription import Subscription
from streamfilter.ops.supervisor import Supervisor, supervising
from streamfilter.ops.system import as_variables
from streamfilter.runtime.registry import get
from streamfilter.settings import Settings

_Result = TypeVar("_Result")
_TIMEOUT_SECONDS = 240


@dataclass
class DemoSystem:
    """The demo's running services. Each method publishes records or asks a question, and waits for the result."""

    settings: Settings
    bus: Bus
    supervisor: Supervisor
    notifications: Reader
    subscription: Subscription = field(default_factory=Subscription)
    version: str | None = None

    def train_on(self, speeches: Sequence[Intervention]) -> str:
        """Publish speeches. Returns the new model's version, once the filter uses it."""
        self.bus.publish(Outgoing(self.bus.topics.interventions, speech.id, speech.dump()) for speech in speeches)
        self.version = self.wait("a new model", self._new_version)
        return self.version

    def route(self, documents: Sequence[Document]) -> list[NotificationData]:
        """Publish documents. Returns their notifications."""
        topic = self.bus.topics.documents
        self.bus.publish(Outgoing(topic, document.id, document.dump()) for document in documents)
        self.wait("the filter", lambda: not any(self.bus.group_lag(topic, GROUP).values()))
        return [sent.data for sent, _ in self.subscription.without_repeats(self.notifications.drain())]

    def is_serving(self) -> bool:
        """Whether the web pages, and all the services behind them, are ready."""
        return get(self.settings.port or 0, "/readyz")[0]

    def wait(self, what: str, look: Callable[[], _Result | None]) -> _Result:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not (result := look()):
            if time.monotonic() > deadline:
                raise StreamfilterError(f"the demo gave up waiting for {what}")
            self.supervisor.check()
            time.sleep(0.1)
        return result

    def _new_version(self) -> str | None:
        pages = "".join(text for _, text in self.supervisor.peers.ask("/metrics").values())
        if re.search(r'trainings_total\{outcome="(refused|failed)"\} [1-9]', pages):
            raise StreamfilterError("the trainer published no model")
        found = re.search(r'streamfilter_model_info\{version="([^"]+)"', pages)
        return found[1] if found and found[1] != self.version else None


def isolated_environment(folder: Path) -> dict[str, str]:
    """Variables that keep all state in the folder and the user's settings out: invented records must stay there."""
    (folder / "empty.toml").touch()
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith("STREAMFILTER_")}
    return env | as_variables({"data_dir": folder, "config": folder / "empty.toml"})


@contextmanager
def demo_system(services: Sequence[str], port: int | None = None) -> Iterator[DemoSystem]:
    """Start the services, in a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="streamfilter-demo-") as temporary:
        folder = Path(temporary)
        chosen = {"port": port, "retrain_after": 1, "retrain_quiet": 0.3, "log_format": "text"}
        env = isolated_environment(folder) | as_variables(chosen)
        settings = Settings.model_construct(data_dir=folder, port=port)
        with (
            (folder / "services.log").open("ab") as log,
            open_bus(settings) as bus,
            bus.reader(bus.topics.notifications) as notifications,
            supervising(services, env, output=log) as supervisor,
        ):
            try:
                yield DemoSystem(settings, bus, supervisor, notifications)
            except StreamfilterError as error:
                last = (folder / "services.log").read_text(errors="replace").splitlines()[-20:]
                raise StreamfilterError("\n".join([f"{error}. The services' log ends:", *last])) from None
