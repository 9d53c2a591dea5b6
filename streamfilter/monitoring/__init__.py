"""What every service shares: structured logs, signals, health and metrics."""

from streamfilter.monitoring.lifecycle import running
from streamfilter.monitoring.service import PATHS, Answer, Service

__all__ = ["PATHS", "Answer", "Service", "running"]
