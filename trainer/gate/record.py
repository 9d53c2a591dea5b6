"""What the gate writes in a model's `info`, and reads back when that model is the one to beat."""

import base64
import zlib
from collections.abc import Callable, Iterable
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from streamfilter.model.model import Model
from trainer.corpus import Debate
from trainer.gate.sample import PairCounts


class GateRecord(BaseModel, frozen=True):
    """The checks that a model passed. One that never met the gate gets the defaults."""

    check: Literal["sanity", "routine", "trial"] = "sanity"
    reason: str = ""
    reference: float | None = None
    """The skill that trials have shown this parliament to allow."""
    trial_size: int = 0
    """How many debates the corpus had at the last trial."""
    recent: PairCounts = PairCounts()
    """How the latest debates were predicted by fits that had not seen them."""
    undated: str = ""
    """Checksums of the undated debates that the model learnt from, as no date can tell which are new."""

    @classmethod
    def of(cls, model: Model | None) -> Self:
        return cls.model_validate(model.info.get("gate", {}) if model else {})


def undated_checksums(debates: Iterable[Debate]) -> str:
    checksums = np.array(sorted(_checksum(debate) for debate in debates if not debate.date), "<u4")
    return base64.b64encode(checksums.tobytes()).decode()


def unseen_by(model: Model) -> Callable[[Debate], bool]:
    """A test for the debates that the model has certainly not learnt from."""
    latest = model.info.get("latest_sitting")
    seen = set(np.frombuffer(base64.b64decode(GateRecord.of(model).undated), "<u4").tolist())

    def unseen(debate: Debate) -> bool:
        if debate.date:
            return latest is not None and debate.date.isoformat() > latest
        return bool(seen) and _checksum(debate) not in seen

    return unseen


def _checksum(debate: Debate) -> int:
    """Of the words, since ids may change when a transcript is imported again."""
    return zlib.crc32(debate.speeches[0].text[:500].encode(errors="replace"))
