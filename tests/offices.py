"""What the tests of delivery and of the site share: events, a running site, and real receivers on loopback."""

import asyncio
import email
import email.policy
import hashlib
import html
import itertools
import re
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import MISSING

from streamfilter.bus import Message, Outgoing
from streamfilter.events import Notification, NotificationData
from streamfilter.inbox import intake, tokens
from streamfilter.inbox import notifications as inbox
from streamfilter.members import member_message
from streamfilter.runtime import Service
from tests.broker.cluster import free_ports

_offsets = itertools.count()


def until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def event(mp_id="north", document_id="d1", title="Harbour dredging", **more):
    """A notification whose id, like the filter's, follows from the member, the document and its title."""
    version = hashlib.sha256(f"{mp_id} {document_id} {title}".encode()).hexdigest()[:32]
    usual = {"url": "https://parliament.example/paper", "date": None, "score": 0.5, "threshold": 0.2}
    usual |= {"terms": ("harbour",), "model_version": "v1", "fingerprint": version}
    data = NotificationData(mp_id=mp_id, document_id=document_id, title=title, **usual | more)
    return Notification(id=version, subject=mp_id, data=data)


def messages(*events, at=None):
    """The events as the next messages of a topic."""
    return [Message("notifications", 0, next(_offsets), e.subject, e.dump(), at or time.time()) for e in events]


def store(database, settings, *events, at=None, **more):
    return intake.store_notifications(database, settings, messages(*events, at=at), **more)


def publish(bus, *events):
    bus.publish([Outgoing(bus.topics.notifications, e.subject, e.dump()) for e in events])


def items(database, mp_id="north", **options):
    return inbox.page(database, (mp_id,), limit=10_000, **options).items


@contextmanager
def in_background(work, settings, *, wait=True):
    """Run a service on a thread, from when it is ready. Whatever it raises fails the test."""
    service = Service("test")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work, settings, service)
        try:
            until(lambda: not wait or running.done() or not service.why_not_ready())
            yield service
        finally:
            service.stopping.set()
            running.result()


class Site(ExitStack):
    """`serve` on a loopback port, with a client."""

    def __init__(self, settings):
        from streamfilter.web import server
        from streamfilter.web.state import SiteState

        super().__init__()
        listener = self.enter_context(server.listen("127.0.0.1", 0))
        self.settings = settings.model_copy(update={"port": listener.getsockname()[1]})
        self.url = f"http://127.0.0.1:{self.settings.port}"
        self.state = self.enter_context(SiteState(self.settings, Service("serve")))
        self.database, self.bus = self.state.database, self.state.bus
        thread = threading.Thread(target=server.run, args=[self.state, listener])
        thread.start()
        self.callback(thread.join)
        self.callback(self.state.service.stopping.set)
        self.client = self.new_client()

    def new_client(self):
        # Plain HTTP needs no certificates, and loading them takes longer than most tests.
        return self.enter_context(httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False))

    def token(self, mp_id=None, role="member"):
        return tokens.issue(self.database, role, mp_id)

    def bearer(self, mp_id=None, role="member"):
        return {"Authorization": f"Bearer {self.token(mp_id, role)}"}

    def signed_in(self, mp_id):
        """A client with a session, and what its forms must carry."""
        client = self.new_client()
        page = client.get("/sign-in", params={"token": self.token(mp_id)}, follow_redirects=True).text
        return client, {"csrf": page.partition('name="csrf" value="')[2].partition('"')[0]}

    def store(self, *events):
        return store(self.database, self.settings, *events)

    def enrol(self, entry):
        """Put an entry on the roster, and wait until the site has read it."""
        self.bus.publish([member_message(self.bus.topics.members, entry)])
        until(lambda: self.state.directory.roster.get(entry.id) == entry)


def link_in(message):
    return re.search(r"http\S+", message.get_body(["plain"]).get_content())[0]


def hidden(page, action):
    """The hidden fields of the page's first form with this action, as a browser would send them."""
    form = page.partition(f'action="{action}"')[2].partition("</form>")[0]
    assert form, f"the page has no form for {action}"
    return {name: html.unescape(value) for name, value in re.findall(r'"hidden" name="(\w+)" value="([^"]*)"', form)}


def parse_mail(raw):
    return email.message_from_bytes(raw, policy=email.policy.default)


def certificate(folder, name):
    """A server's TLS context for a name such as `DNS:hooks.example`, and the file that makes a client trust it."""
    key, public = folder / "key.pem", folder / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext"
    subprocess.run(
        [*request.split(), f"subjectAltName={name}", "-keyout", key, "-out", public], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(public, key)
    return context, public


class MailServer(Controller):
    """aiosmtpd. It keeps what it accepts in `mail`. `reply` answers a message, unless `replies` has a word of it.

    `refusals` has answers to MAIL or RCPT, by address.
    """

    def __init__(self, **options):
        [port] = free_ports(1)
        super().__init__(self, hostname="127.0.0.1", port=port, ready_timeout=60, server_hostname="test", **options)
        self.mail, self.reply = [], "250 OK"
        self.replies, self.refusals, self.attempts, self.delay = {}, {}, 0, 0

    @property
    def settings(self):
        return {"smtp_host": "127.0.0.1", "smtp_port": self.port, "smtp_security": "none"}

    def confirm(self, site):
        """Wait for the one mail that asks to confirm an address, take it out, and follow its link."""
        until(lambda: self.mail)
        site.client.post(httpx.URL(link_in(self.mail.pop())).path).raise_for_status()

    async def handle_MAIL(self, server, session, envelope, address, options):
        self.attempts += 1
        return self.refusals.get(address, MISSING)

    async def handle_RCPT(self, server, session, envelope, address, options):
        return self.refusals.get(address, MISSING)

    async def handle_DATA(self, server, session, envelope):
        reply = next((text for word, text in self.replies.items() if word.encode() in envelope.content), self.reply)
        if reply.startswith("250"):
            message = parse_mail(envelope.content)
            message.sender, message.recipients, message.raw = envelope.mail_from, envelope.rcpt_tos, envelope.content
            self.mail.append(message)
        await asyncio.sleep(self.delay)
        return reply


class Endpoint(ThreadingHTTPServer):
    """A webhook receiver. It keeps (headers, body) in `requests`, and answers (status, headers[, body]) by `answer`."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Receiver)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.requests, self.answer = [], lambda body: (204, {})
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def ids(self):
        return [headers["webhook-id"] for headers, _ in self.requests]

    def handle_error(self, *_):
        """Senders hang up on purpose."""


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((dict(self.headers), body))
        status, headers, *content = self.server.answer(body)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"".join(content))

    def log_message(self, *_):
        pass
