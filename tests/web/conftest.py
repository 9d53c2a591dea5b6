import time

import pytest

from streamfilter.delivery.link_mailer import LinkMailer
from streamfilter.events import RosterEntry
from tests.offices import Site, hidden, link_in

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser(installed):
    program = installed("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, "--no-first-run", "--disable-gpu"])


class MailingSite(Site):
    """A site with a mail server, whose links go out when the test says so."""

    def __init__(self, settings, mail_server):
        super().__init__(settings.model_copy(update=mail_server.settings))
        self.mail_server = mail_server
        self.enrol(RosterEntry(id="north", name="Member for North", emails=["Office@North.example"]))

    def mailed(self, after=0):
        """Send the links that are due, and give the new messages."""
        mailer = LinkMailer(self.database, self.settings, self.state.roster, lambda: time.time() + after)
        while mailer.step():
            pass
        mail, self.mail_server.mail = self.mail_server.mail, []
        return mail

    def follow(self, link):
        """A new browser that has pressed the link's button, and what its forms must carry."""
        client = self.new_client()
        page = client.post("/sign-in", data=hidden(client.get(link).text, "/sign-in"), follow_redirects=True).text
        return client, hidden(page, "/sign-out")

    def enter(self, email):
        self.mailed()
        self.client.post("/sign-in/email", data={"email": email})
        [message] = self.mailed()
        return self.follow(link_in(message))


@pytest.fixture
def mailing(embedded_settings, mail_server):
    with MailingSite(embedded_settings, mail_server) as site:
        yield site


@pytest.fixture
def mailing_on_each_database(office_settings, mail_server):
    with MailingSite(office_settings, mail_server) as site:
        yield site
