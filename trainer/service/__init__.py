"""The trainer service: follows the topics, and keeps the model store up to date."""

from trainer.service.loop import Trainer, serve

__all__ = ["Trainer", "serve"]
