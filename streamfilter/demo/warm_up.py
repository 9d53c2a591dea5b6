"""Trains and routes on the invented parliament, which compiles the loops that real work needs, whichever they are."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from streamfilter.demo import parliament
from streamfilter.demo.system import isolated_environment
from streamfilter.errors import StreamfilterError
from streamfilter.events import Document, Preferences, RosterEntry
from streamfilter.ops.supervisor import COMMAND

_DEBATES = 1800
"""Enough for the trainer to fit the parts that it leaves out of a small model."""
_RULES = ['"tidal power" OR harbour*', "school AND NOT U.S."]
_ODD_TEXT = "“Café” owners in the U.S. — 国会 — and tidal power."


def warm_up(progress: Callable[[float, float | None], None]) -> None:
    """`train` runs as a command, since this package does not import the trainer."""
    from streamfilter.model.adjustment import openings
    from streamfilter.routing.loading import load

    with tempfile.TemporaryDirectory(prefix="streamfilter-compile-") as temporary:
        folder = Path(temporary)
        corpus = folder / "speeches.jsonl"
        corpus.write_bytes(b"\n".join(speech.dump() for speech in parliament.speeches(_DEBATES)))
        progress(0, 3)
        command = [*COMMAND, "train", str(corpus), "--language", "en"]
        trained = subprocess.run(command, env=isolated_environment(folder), capture_output=True, text=True)
        if trained.returncode:
            raise StreamfilterError(f"cannot train on the invented parliament: {trained.stderr.strip()}")
        progress(2, 3)
        mp_id, name = next(iter(parliament.MEMBERS.items()))
        office = Preferences(mp_id=mp_id, interests=("tidal power",), always_words=tuple(_RULES), mute_words=("zinc",))
        router = load(folder / "models", members=[RosterEntry(id=mp_id, name=name), office])
    documents = [*parliament.documents(11), Document(id="odd", title=name, text=_ODD_TEXT)]
    documents += [one.model_copy(update={"text": None, "tags": ()}) for one in documents]
    for routed in router.route(documents):
        _ = routed.notifications, routed.routing
    openings(router.model.vocabulary.read(documents))  # as offices' feedback will
