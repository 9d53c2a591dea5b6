"""Who may publish by sending to the mailbox."""

import re
from collections.abc import Collection
from email.parser import HeaderParser
from email.utils import getaddresses

from streamfilter.errors import RecordError
from streamfilter.ingest.report import Skip

HEADERS = "FROM AUTHENTICATION-RESULTS"
"""The headers that `check_sender` reads."""
_COMMENT_OR_QUOTE = re.compile(r'\([^()]*\)|"[^"]*"')


def check_sender(headers: bytes, senders: Collection[str]) -> None:
    """Raise `Skip` unless the sender is listed, by address or as `@domain`, and `RecordError` if it looks forged."""
    message = HeaderParser().parsestr(headers.decode(errors="replace"))
    # Before any decoding: an encoded name may look like an address.
    addresses = [address.lower() for _, address in getaddresses([line[:1000] for line in message.get_all("From", [])])]
    if len(addresses) != 1 or addresses[0].count("@") != 1:
        raise Skip("it does not name one sender")
    if addresses[0] not in senders and addresses[0][addresses[0].index("@") :] not in senders:
        raise Skip(f"its sender, {addresses[0][:100]!r}, is not in imap_senders")
    # The receiving server writes these. A forger can add a pass, and cannot take away a failure.
    checks = _COMMENT_OR_QUOTE.sub("", "; ".join(message.get_all("Authentication-Results", []))[:20_000]).lower()
    if re.search(r"\b(dmarc|compauth)\s*=\s*fail", checks):
        raise RecordError(f"the mail server found that it may not come from {addresses[0][:100]!r} (DMARC failed)")
