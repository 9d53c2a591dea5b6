"""The trainer's child process. It answers calls to `Models`, and saves what is worth keeping before it ends.

Its arguments are two inherited descriptors: of a connection to the trainer, and of the file for what is kept. Nobody
else can reach either, so both carry pickles.
"""

import dataclasses
import gc
import os
import pickle
import sys
import threading
import traceback
from contextlib import suppress
from importlib.metadata import version
from multiprocessing.connection import Connection
from typing import IO, TYPE_CHECKING, Any

from streamfilter.errors import StreamfilterError, TrainingError

if TYPE_CHECKING:
    from trainer.service.models import Kept


def main() -> None:
    gc.set_threshold(1_000_000)  # it makes many objects, few cycles, and is soon gone
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with Connection(int(sys.argv[1])) as connection, os.fdopen(int(sys.argv[2]), "r+b", buffering=0) as file:
        _answer(connection, file, release=sys.argv[3])
    os._exit(0)  # freeing every object would take a tenth of a rebuild


def _answer(connection: Connection, file: IO[bytes], release: str) -> None:
    from trainer.service.models import Models

    models = None
    while (call := connection.recv()) is not None:
        settings, name, arguments = call
        try:
            if release != version("streamfilter"):
                raise TrainingError("streamfilter was upgraded while the trainer ran: restart it")
            models = models or Models(settings, lambda *_: connection.send(("progress", None)), _load(file))
            connection.send(("result", getattr(models, name)(*arguments)))
        except Exception as error:
            connection.send(("error", _portable(error)))
    if models:
        _save(models.kept, file)


def _end_with_parent() -> None:
    """The trainer never writes to this input, which closes however the trainer ends."""
    os.read(0, 1)
    os._exit(1)


def _portable(error: Exception) -> Exception:
    """The error with its traceback, as a class that the trainer can rebuild without importing a library."""
    trace = "".join(traceback.format_exception(error))
    if not isinstance(error, StreamfilterError) and type(error).__module__ != "builtins":
        error = OSError(str(error)) if isinstance(error, OSError) else RuntimeError(repr(error))
    error.add_note(trace)
    return error


def _load(file: IO[bytes]) -> "Kept | None":
    file.seek(0)
    with suppress(EOFError, pickle.UnpicklingError):  # it is empty, or a full disk cut it short
        kept: Kept = pickle.load(file)
        return kept
    return None


def _save(kept: "Kept", file: IO[bytes]) -> None:
    file.seek(0)
    file.truncate()
    with suppress(OSError), open(file.fileno(), "wb", closefd=False) as buffered:
        _FieldPickler(buffered, pickle.HIGHEST_PROTOCOL).dump(kept)


class _FieldPickler(pickle.Pickler):
    """Saves a dataclass by its fields alone. Its cached properties hold locks and stemmers, and can be made again."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) or not dataclasses.is_dataclass(value):
            return NotImplemented
        return object.__new__, (type(value),), {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}


if __name__ == "__main__":
    main()
