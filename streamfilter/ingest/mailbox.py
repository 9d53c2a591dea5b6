"""Polling an IMAP mailbox. It is only read: no message is marked, moved or deleted."""

import hashlib
import io
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from streamfilter.errors import RecordError
from streamfilter.events import Document
from streamfilter.ingest.ledger import Ledger
from streamfilter.ingest.limits import MAX_MESSAGE_BYTES
from streamfilter.ingest.mail_senders import HEADERS, check_sender
from streamfilter.ingest.options import ReadOptions
from streamfilter.ingest.publisher import Publisher
from streamfilter.ingest.reading import read_documents
from streamfilter.ingest.report import Report, Skip
from streamfilter.ingest.sources import Upload
from streamfilter.ingest.strings import digest
from streamfilter.oauth import ClientCredentials, TokenError
from streamfilter.settings import Settings

_TIMEOUT_SECONDS = 60
_HEADER_BYTES = 2**16
_MESSAGES, _DOCUMENTS = "messages", "mailed documents"
"""Scopes in the ledger. They name no server, so that moving the mailbox to another repeats nothing."""


class Mailbox:
    """A polled mail folder. It publishes what each message from a listed sender holds, once.

    The ledger has the last UID that was dealt with. When the server renumbers the folder, or the settings change, it
    is gone through again, and a hash of each message that was taken keeps it from being taken twice.
    """

    def __init__(self, settings: Settings, options: ReadOptions, ledger: Ledger, publisher: Publisher) -> None:
        self._settings, self._options, self._ledger, self._publisher = settings, options, ledger, publisher
        self.name = f"imap://{settings.imap_host}/{settings.imap_folder}"
        self._scope = f"mailbox {settings.imap_username} {self.name}"
        self._password = settings.imap_password.get_secret_value() if settings.imap_password else ""
        self._oauth = None
        if url := settings.imap_oauth_token_url:
            client_id = settings.imap_oauth_client_id or ""
            self._oauth = ClientCredentials(url, client_id, self._password, settings.imap_oauth_scope)

    def poll(self, report: Report) -> Iterator[int]:
        """Deal with the new messages, and give the documents published from each. Raises `RecordError` if it fails."""
        reading = self._options.mark()
        with self._connected() as client:
            folder = client.select_folder(self._settings.imap_folder, readonly=True)
            numbering = digest(folder.get(b"UIDVALIDITY"), sorted(self._settings.imap_senders), reading)
            known, _, last = (self._ledger.get(self._scope, "position") or "").partition(" ")
            done = int(last) if known == numbering else 0
            # A range that ends in * always holds the last message, however low its UID.
            new = (
                sorted(uid for uid in client.search(["UID", f"{done + 1}:*"]) if uid > done)
                if folder[b"EXISTS"]
                else []
            )
            for uid in new:
                count = self._take(client, uid, reading, report)
                self._ledger.put(self._scope, {"position": f"{numbering} {uid}"})
                yield count

    def _take(self, client: IMAPClient, uid: int, reading: str, report: Report) -> int:
        place = f"{self.name}/{uid}.eml"
        if (headers := _fetch(client, uid, f"HEADER.FIELDS ({HEADERS})", _HEADER_BYTES)) is None:
            return 0
        try:
            check_sender(headers, self._settings.imap_senders)
        except RecordError as error:
            (report.skip if isinstance(error, Skip) else report.refuse)(place, str(error))
            return 0
        if (content := _fetch(client, uid, "", MAX_MESSAGE_BYTES + 1)) is None:
            return 0
        key = hashlib.sha256(content).hexdigest()
        if self._ledger.get(_MESSAGES, key) in ("taken", reading):
            return 0
        refused = report.refused
        documents = read_documents(
            [Upload(place, io.BytesIO(content))], report, self._options, self._publisher.documents_index
        )
        documents = self._publisher.within_limit(filter(self._is_not_on_the_bus, documents), report)
        # Each message has its own scope, so that reading it again cannot put its paper back over a later version.
        count = self._ledger.publish_changed(
            documents, f"{_DOCUMENTS} {key}", lambda d: digest(d.dump()), self._publisher
        )
        self._ledger.put(_MESSAGES, {key: "taken" if report.refused == refused else reading})
        return count

    def _is_not_on_the_bus(self, document: Document) -> bool:
        """It is there already if the service died between publishing it and writing the ledger."""
        known = self._publisher.documents_index.catch_up().get(document.id)
        return not known or (known.title, known.checksum) != (document.title, hash(document.text or ""))

    @contextmanager
    def _connected(self) -> Iterator[IMAPClient]:
        settings, trust = self._settings, ssl.create_default_context()
        secure = settings.imap_security == "tls"
        try:
            with IMAPClient(
                settings.imap_host, settings.imap_port, ssl=secure, ssl_context=trust, timeout=_TIMEOUT_SECONDS
            ) as client:
                if settings.imap_security == "starttls":
                    client.starttls(trust)
                self._log_in(client, settings.imap_username or "")
                yield client
        except LoginError as error:
            if self._oauth:
                self._oauth.forget()
            raise RecordError(f"the server refused the login: {error}") from None
        except (IMAPClientError, TokenError, OSError) as error:
            raise RecordError(f"the mailbox cannot be read: {error}") from None

    def _log_in(self, client: IMAPClient, username: str) -> None:
        if self._oauth:
            client.oauth2_login(username, self._oauth.token())
        elif (username + self._password).isascii():
            client.login(username, self._password)
        else:  # LOGIN takes ASCII alone
            client.plain_login(username, self._password)


def _fetch(client: IMAPClient, uid: int, section: str, limit: int) -> bytes | None:
    """The start of a section of a message. None if the message was deleted meanwhile."""
    answer = client.fetch([uid], [f"BODY.PEEK[{section}]<0.{limit}>"]).get(uid, {})
    content = next((value for name, value in answer.items() if name.startswith(b"BODY[")), None)
    if content is None and uid in client.search(["UID", str(uid)]):
        raise IMAPClientError(f"the server did not give message {uid}")
    return content if content is None or isinstance(content, bytes) else str(content).encode()
