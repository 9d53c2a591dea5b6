"""Fetching the page or the file that a feed's item links to. The address guard checks the link and each redirect."""

import asyncio
import io
from importlib.metadata import version
from itertools import islice
from pathlib import PurePosixPath

import httpx

from streamfilter.errors import RecordError
from streamfilter.events import Document
from streamfilter.events.inputs import FileDocument
from streamfilter.ingest.limits import FETCH_SECONDS, MAX_MARKUP_BYTES, MB, check_text
from streamfilter.ingest.options import ReadOptions
from streamfilter.ingest.reading import read_documents
from streamfilter.ingest.report import Report
from streamfilter.ingest.sources import Upload
from streamfilter.ingest.strings import codec_of
from streamfilter.runtime.address_guard import GuardedTransport, HostNotFound, Networks

USER_AGENT = f"streamfilter/{version('streamfilter')}"
_MOST_REDIRECTS = 5
_PASSING_STATUSES = (404, 408, 425, 429)
"""A feed often announces a paper just before it is there."""


class NotYet(RecordError):
    """The link gave no answer, or one that may pass."""


def with_linked_text(item: Document, allowed: Networks, options: ReadOptions) -> Document:
    """The item with the text that it links to. Raises `RecordError`, or `NotYet` if asking again may help."""
    try:
        upload = asyncio.run(_fetch(item.url or "", allowed))
    except (TimeoutError, httpx.TransportError, HostNotFound, OSError) as error:
        raise NotYet(str(error) or f"it gave no answer in {FETCH_SECONDS} s") from None
    except httpx.InvalidURL as error:
        raise RecordError(str(error)) from None
    content = upload.stream.read()
    upload.stream.seek(0)
    found = list(islice(read_documents([upload], report := Report(), options), 2))
    if len(found) != 1:
        raise RecordError(report.problems[0].reason if report.problems and not found else "it is not one document")
    summary, text = item.text or "", found[0].text or ""
    if "".join(summary.split()) not in "".join(text.split()):
        text = f"{summary}\n{text}"
    whole = item.model_copy(update={"text": text, "date": item.date or found[0].date})
    check_text(len(whole.dump()))
    return FileDocument.of(whole, upload.name.rpartition("/")[2] or "page", content)


async def _fetch(url: str, allowed: Networks) -> Upload:
    transport = GuardedTransport(allowed, FETCH_SECONDS, https_only=False)
    # httpx would unpack an answer without limit. One that is compressed all the same is unpacked like any file.
    headers = {"User-Agent": USER_AGENT, "Accept-Encoding": "identity"}
    async with asyncio.timeout(FETCH_SECONDS), httpx.AsyncClient(transport=transport, headers=headers) as client:
        request = client.build_request("GET", url)
        for _ in range(_MOST_REDIRECTS + 1):
            response = await client.send(request, stream=True)
            try:
                if not response.next_request:
                    return await _download(response)
                request = response.next_request
            finally:
                await response.aclose()
    raise RecordError(f"it redirects more than {_MOST_REDIRECTS} times")


async def _download(response: httpx.Response) -> Upload:
    if not response.is_success:
        passing = response.is_server_error or response.status_code in _PASSING_STATUSES
        raise (NotYet if passing else RecordError)(f"it answered {response.status_code} {response.reason_phrase}")
    content = io.BytesIO()
    async for chunk in response.aiter_raw():
        content.write(chunk)
        if content.tell() > MAX_MARKUP_BYTES:
            raise RecordError(f"it is larger than the limit of {MAX_MARKUP_BYTES // MB} MB")
    content.seek(0)
    name = PurePosixPath(response.url.path).name
    return Upload(name or "page", content, encoding=codec_of(response.charset_encoding))
