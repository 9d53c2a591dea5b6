"""Polling one RSS or Atom feed."""

import io
import time
from collections.abc import Iterator
from importlib.metadata import version
from urllib.parse import urljoin

import httpx

from streamfilter.errors import RecordError
from streamfilter.events import Document
from streamfilter.ingest.limits import MAX_MARKUP_BYTES, MB
from streamfilter.ingest.published import Memory
from streamfilter.ingest.publisher import Publisher
from streamfilter.ingest.reading import read_documents
from streamfilter.ingest.report import Report
from streamfilter.ingest.sources import Upload

FETCH_SECONDS = 30
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Feed:
    """Publishes each item once, and again only if its title or text changes."""

    def __init__(self, url: str, memory: Memory, publisher: Publisher) -> None:
        self._url, self._memory, self._publisher = httpx.URL(url), memory, publisher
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
        items = list(self._documents(content, response.url, report))
        if report.refused and not items:
            raise RecordError("the answer is not a usable feed")
        # Feeds list the newest first, so the first item under an id is the one that counts.
        newest = {item.id: item for item in reversed(items)}
        count = self._memory.publish_changed(newest.values(), self._items, _fingerprint, self._publisher)
        self._memory.put(self._validators, {name: response.headers.get(name, "") for name in _CONDITIONS})
        return count

    def _fetch(self) -> tuple[httpx.Response, bytes]:
        known = {asked: self._memory.get(self._validators, name) for name, asked in _CONDITIONS.items()}
        headers = {name: value for name, value in known.items() if value and value.isascii()}
        headers["User-Agent"] = f"streamfilter/{version('streamfilter')}"
        deadline, content = time.monotonic() + FETCH_SECONDS, bytearray()
        with httpx.stream("GET", self._url, headers=headers, timeout=FETCH_SECONDS, follow_redirects=True) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_MARKUP_BYTES or time.monotonic() > deadline:
                    raise RecordError(f"the feed is over the limit of {MAX_MARKUP_BYTES // MB} MB or {FETCH_SECONDS} s")
        return response, bytes(content)

    def _documents(self, content: bytes, base: httpx.URL, report: Report) -> Iterator[Document]:
        for item in read_documents([Upload(self.name, io.BytesIO(content), "feed")], report):
            if item.url and ":" not in item.url:
                yield item.model_copy(update={"url": urljoin(str(base.copy_with(userinfo=b"", query=None)), item.url)})
            else:
                yield item


def _fingerprint(item: Document) -> str:
    from streamfilter.text import fingerprint

    return fingerprint((item.title or "").encode(), (item.text or "").encode())
