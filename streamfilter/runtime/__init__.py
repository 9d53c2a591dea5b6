"""What every service shares: structured logs, signals, health and metrics."""

from streamfilter.runtime.lifecycle import running
from streamfilter.runtime.service import PATHS, Answer, Service

__all__ = ["PATHS", "Answer", "Service", "running"]
