"""The ways of sending notifications. To add one, write a `Channel` in a file of its own and list it in `CHANNELS`."""

from streamfilter.delivery.channels.base import Channel, DigestChannel, Message, Recipient, Wording
from streamfilter.delivery.channels.email import Email
from streamfilter.delivery.channels.slack import Slack
from streamfilter.delivery.channels.teams import Teams
from streamfilter.delivery.channels.webhook import Webhook
from streamfilter.delivery.errors import SendError

__all__ = ["CHANNELS", "Channel", "DigestChannel", "Message", "Recipient", "SendError", "Wording"]

CHANNELS: dict[str, type[Channel]] = {"email": Email, "teams": Teams, "slack": Slack, "webhook": Webhook}
"""By the name that the API, the database and the metrics use, in the order of the delivery page."""
