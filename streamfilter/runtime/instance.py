"""A service's instance name, which is its identity in a consumer group."""

import fcntl
import hashlib
import itertools
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from streamfilter.settings import Settings


@contextmanager
def instance_name(settings: Settings, service: str) -> Iterator[str]:
    """The operator's name for this process, or one made of host, data folder and the lowest number not in use.

    Two of one service with one name would fence each other. A restarted one gets its old name back, which lets it
    take over its partitions and abort its open transaction at once.
    """
    if settings.instance:
        yield settings.instance
        return
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    host = re.sub(r"[^A-Za-z0-9._-]", "-", socket.gethostname())[:64]
    folder = hashlib.sha256(bytes(settings.data_dir.resolve())).hexdigest()[:6]
    for number in itertools.count(1):
        name = f"{host}-{folder}-{number}"
        with (settings.data_dir / f"{service}-{name}.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield name
            return
