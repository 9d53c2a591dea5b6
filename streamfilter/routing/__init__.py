"""Decides who is notified of each document, in the same way for the filter, the CLI, HTTP and Python."""

from streamfilter.events.outputs import notification_id
from streamfilter.routing.dial import dialled, reaches
from streamfilter.routing.output import Routed
from streamfilter.routing.preview import Preview
from streamfilter.routing.router import Router
from streamfilter.routing.why import Why

__all__ = ["Preview", "Routed", "Router", "Why", "dialled", "notification_id", "reaches"]
