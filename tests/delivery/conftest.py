import time
from concurrent.futures import wait
from contextlib import ExitStack, closing
from ipaddress import ip_network

import pytest

from streamfilter.delivery import subscriptions
from streamfilter.delivery.sender import Sender
from streamfilter.members.cache import RosterCache
from streamfilter.runtime import Service
from tests.offices import store


class Post(ExitStack):
    """Senders on a clock that the test moves."""

    def __init__(self, database, settings):
        super().__init__()
        self.database, self.settings, self.now, self.roster = database, settings, time.time(), RosterCache()

    def configure(self, **changes):
        self.settings = self.settings.model_copy(update=changes)

    def sender(self):
        return self.enter_context(
            closing(Sender(self.database, self.settings, Service("t"), self.roster, lambda: self.now))
        )

    def subscribe(self, channel, target, mp_id="north", **timing):
        subscription = subscriptions.add(self.database, (mp_id,), channel, target, **timing)
        self.run()
        return subscription

    def state(self, mp_id="north"):
        """The member's first subscription, and how much waits for it."""
        return subscriptions.of(self.database, (mp_id,))[0]

    def arrive(self, *events):
        store(self.database, self.settings, *events, at=self.now, directory=self.roster.directory)

    def run(self, after=0, sender=None):
        """Let time pass, and then send all that is due."""
        self.now += after
        sender = sender or self.sender()
        while senders := sender.step():
            for sending in wait(senders).done:
                sending.result()


@pytest.fixture
def post(database, office_settings):
    with Post(database, office_settings) as post:
        post.configure(webhook_allowed_networks=(ip_network("127.0.0.1/32"),), public_url="https://alerts.example.org")
        yield post
