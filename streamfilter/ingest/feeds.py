"""Polling one RSS, Atom or JSON feed."""

import io
import json
import time
from collections.abc import Callable
from urllib.parse import urljoin

import httpx

from streamfilter.errors import RecordError
from streamfilter.events import Document
from streamfilter.ingest.ledger import Ledger
from streamfilter.ingest.limits import FETCH_SECONDS, MAX_MARKUP_BYTES, MB
from streamfilter.ingest.linked_pages import USER_AGENT, NotYet, with_linked_text
from streamfilter.ingest.options import ReadOptions
from streamfilter.ingest.publisher import Publisher
from streamfilter.ingest.reading import read_documents
from streamfilter.ingest.report import Report
from streamfilter.ingest.sources import Upload
from streamfilter.runtime.address_guard import Networks
from streamfilter.text.fingerprint import exact_fingerprint

WAIT_SECONDS = 900
"""For how long an item waits for a link that fails. Then it goes out with the feed's own text."""
_LINKS_SECONDS = 120
"""Of fetching links in one poll, so that the other sources have their turn."""
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_WAITING = "waiting 1"
"""The ledger's name for the items whose links are still to be fetched, with the version of their format."""


class Feed:
    """A polled feed. It publishes each item once, and again only if its title or text in the feed changes.

    With `links`, an item gets the text that it links to, from the internet or from these private networks.
    """

    def __init__(
        self,
        url: str,
        ledger: Ledger,
        publisher: Publisher,
        options: ReadOptions | None = None,
        links: Networks | None = None,
    ) -> None:
        self._url, self._ledger, self._publisher = httpx.URL(url), ledger, publisher
        self._options, self._links = options or ReadOptions(), links
        self._items, self._validators = f"items {url}", f"validators {url}"
        self.name = f"{self._url.scheme}://{self._url.netloc.decode()}{self._url.path}"
        """The address without its password or query, for logs."""

    def poll(self, report: Report, go_on: Callable[[], bool] = lambda: True) -> int | None:
        """How many items were published, or None if the feed has not changed. Raises `RecordError` if it fails."""
        try:
            count = self._read(report)
        except RecordError:
            self._follow_links(report, go_on)
            raise
        return self._follow_links(report, go_on) or count

    def _read(self, report: Report) -> int | None:
        try:
            response, content = self._fetch()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise RecordError(f"the feed cannot be fetched: {type(error).__name__}: {error}") from None
        if response.status_code == httpx.codes.NOT_MODIFIED:
            return None
        if not response.is_success:
            raise RecordError(f"the feed answered {response.status_code} {response.reason_phrase}")
        upload = Upload(self.name, io.BytesIO(content), "feed")
        found = read_documents([upload], report, self._options, self._publisher.documents_index)
        items = [_with_absolute_url(item, response.url) for item in found]
        if report.refused and not items:
            raise RecordError("the answer is not a usable feed")
        # Feeds list the newest first, so the first item under an id is the one that counts.
        newest = {item.id: item for item in self._publisher.within_limit(reversed(items), report)}
        waiting, count = self._waiting(), 0
        if self._links is None and not waiting:
            count = self._ledger.publish_changed(newest.values(), self._items, _fingerprint, self._publisher)
        else:
            since = {key: first for key, (_, first) in waiting.items()}
            self._keep(waiting | {key: (item, since.get(key, time.time())) for key, item in newest.items()})
        self._ledger.put(self._validators, {name: response.headers.get(name, "") for name in _CONDITIONS})
        return count

    def _follow_links(self, report: Report, go_on: Callable[[], bool]) -> int:
        """Publish the waiting items. Each goes out once, with its link's text or without, and never both ways."""
        waiting, count, failing = self._waiting(), 0, False
        deadline = time.monotonic() + _LINKS_SECONDS
        for item, since in list(waiting.values()):
            if not go_on():
                break
            whole, version = item, _fingerprint(item)
            if self._links is not None and item.url and self._ledger.is_new(self._items, item.id, version):
                try:
                    if time.monotonic() < deadline:
                        whole = with_linked_text(item, self._links, self._options)
                        whole = next(iter(self._publisher.within_limit([whole], report)), item)
                    elif failing:
                        raise NotYet("other links of the feed gave no answer")
                    else:
                        break
                except RecordError as error:
                    failing |= isinstance(error, NotYet)
                    if isinstance(error, NotYet) and time.time() < since + WAIT_SECONDS:
                        continue
                    report.refuse(f"{self.name}, the link of {item.id}", f"{error}, so it has the feed's text alone")
            count += self._publish(whole, version)
            del waiting[item.id]
        self._keep(waiting)
        return count

    def _publish(self, item: Document, version: str) -> int:
        return self._ledger.publish_changed([item], self._items, lambda _: version, self._publisher)

    def _waiting(self) -> dict[str, tuple[Document, float]]:
        """The items to publish, each with the time when it was first seen. They may have left the feed since."""
        stored = json.loads(self._ledger.get(self._validators, _WAITING) or "[]")
        return {fields["id"]: (Document.model_validate(fields), since) for fields, since in stored}

    def _keep(self, waiting: dict[str, tuple[Document, float]]) -> None:
        rows = json.dumps([(item.model_dump(mode="json"), since) for item, since in waiting.values()])
        if rows != (self._ledger.get(self._validators, _WAITING) or "[]"):
            self._ledger.put(self._validators, {_WAITING: rows})

    def _fetch(self) -> tuple[httpx.Response, bytes]:
        known = {asked: self._ledger.get(self._validators, name) for name, asked in _CONDITIONS.items()}
        headers = {name: value for name, value in known.items() if value and value.isascii()}
        headers["User-Agent"] = USER_AGENT
        deadline, content = time.monotonic() + FETCH_SECONDS, bytearray()
        with httpx.stream("GET", self._url, headers=headers, timeout=FETCH_SECONDS, follow_redirects=True) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_MARKUP_BYTES or time.monotonic() > deadline:
                    raise RecordError(f"the feed is over the limit of {MAX_MARKUP_BYTES // MB} MB or {FETCH_SECONDS} s")
        return response, bytes(content)


def _with_absolute_url(item: Document, base: httpx.URL) -> Document:
    if not item.url or ":" in item.url:
        return item
    return item.model_copy(update={"url": urljoin(str(base.copy_with(userinfo=b"", query=None)), item.url)})


def _fingerprint(item: Document) -> str:
    return exact_fingerprint((item.title or "").encode(), (item.text or "").encode())
