"""Polling one RSS or Atom feed."""

import io
import time
from importlib.metadata import version
from urllib.parse import urljoin

import httpx

from streamfilter.errors import RecordError
from streamfilter.events import Document
from streamfilter.ingest.ledger import Ledger
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, MB
from streamfilter.ingest.publisher import Publisher
from streamfilter.ingest.reading import read_documents
from streamfilter.ingest.report import Report
from streamfilter.ingest.sources import Upload
from streamfilter.text import exact_fingerprint

FETCH_SECONDS = 30
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Feed:
    """A polled feed. It publishes each item once, and again only if its title or text changes."""

    def __init__(self, url: str, ledger: Ledger, publisher: Publisher) -> None:
        self._url, self._ledger, self._publisher = httpx.URL(url), ledger, publisher
        self._items, self._validators = f"items {url}", f"validators {url}"
        self.name = f"{self._url.scheme}://{self._url.netloc.decode()}{self._url.path}"
        """The address without its password or query, for logs."""

    def poll(self, report: Report) -> int | None:
        """How many items were published, or None if the feed has not changed. Raises `RecordError` if it fails."""
        try:
            response, content = self._fetch()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise RecordError(f"the feed cannot be fetched: {type(error).__name__}: {error}") from None
        if response.status_code == httpx.codes.NOT_MODIFIED:
            return None
        if not response.is_success:
            raise RecordError(f"the feed answered {response.status_code} {response.reason_phrase}")
        upload = Upload(self.name, io.BytesIO(content), "feed")
        found = read_documents([upload], report, published=self._publisher.documents_index)
        items = [_with_absolute_url(item, response.url) for item in found]
        if report.refused and not items:
            raise RecordError("the answer is not a usable feed")
        # Feeds list the newest first, so the first item under an id is the one that counts.
        newest = {item.id: item for item in reversed(items)}
        fitting = self._publisher.within_limit(newest.values(), report)
        count = self._ledger.publish_changed(fitting, self._items, _fingerprint, self._publisher)
        self._ledger.put(self._validators, {name: response.headers.get(name, "") for name in _CONDITIONS})
        return count

    def _fetch(self) -> tuple[httpx.Response, bytes]:
        known = {asked: self._ledger.get(self._validators, name) for name, asked in _CONDITIONS.items()}
        headers = {name: value for name, value in known.items() if value and value.isascii()}
        headers["User-Agent"] = f"streamfilter/{version('streamfilter')}"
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
