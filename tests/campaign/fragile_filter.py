"""The filter with defects that certain titles set off, in place of those that nobody has found yet."""

import itertools
import os
import signal
import time
from pathlib import Path

from streamfilter.cli.main import main
from streamfilter.filter import isolation
from streamfilter.routing import Router


def _wait_while_held():
    """Slow but harmless: it says that it has begun, and goes on once the test lets it."""
    folder = Path(os.environ["STREAMFILTER_DATA_DIR"])
    (folder / "routing").touch()
    while (folder / "hold").exists():
        time.sleep(0.01)


DEFECTS = {
    "defect: raise": lambda: [][0],
    "defect: crash": lambda: os.kill(os.getpid(), signal.SIGSEGV),
    "defect: out of memory": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "defect: exit": lambda: os._exit(0),
    "defect: spin": lambda: sum(itertools.repeat(0, 10**11)),  # in C, holding the GIL, for some minutes
    "defect: sleep": lambda: time.sleep(600),
    "held": _wait_while_held,
}
_route = Router.stream


def fragile_route(self, documents):
    for document in (documents := list(documents)):
        DEFECTS.get(document.title, bool)()
    return _route(self, documents)


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    Router.stream, isolation.MIN_SECONDS = fragile_route, 0
    main()
