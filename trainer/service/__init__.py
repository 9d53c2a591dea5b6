"""The trainer service: follows the topics, and keeps the model store up to date."""

from typing import TYPE_CHECKING

from streamfilter.lazy import names_from

if TYPE_CHECKING:
    from trainer.service.loop import Trainer, serve

__all__ = ["Trainer", "serve"]

if not TYPE_CHECKING:  # the child process needs neither the bus nor the metrics
    __getattr__ = names_from(__name__, {"Trainer": "loop", "serve": "loop"})
