"""Email addresses, in the form in which they are stored and sent to."""

import re
from contextlib import suppress

import idna

from streamfilter.errors import RecordError
from streamfilter.locales import N_

_ADDRESS = re.compile(
    r"[\w!#$%&'*+/=^`{|}~-]+(\.[\w!#$%&'*+/=^`{|}~-]+)*@[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63})*", re.ASCII
)


def ascii_domain(domain: str) -> str:
    """The domain as the DNS knows it, by IDNA 2008. Python's own codec would turn straße.de into strasse.de."""
    return domain.lower() if domain.isascii() else idna.encode(domain, uts46=True).decode()


def checked_address(typed: str) -> str:
    """One plain address, with its domain in lower-case ASCII. Raises `RecordError` for anything else."""
    name, _, domain = typed.strip().rpartition("@")
    with suppress(UnicodeError):
        address = f"{name}@{ascii_domain(domain)}"
        if len(address) <= 254 and _ADDRESS.fullmatch(address):
            return address
    raise RecordError(N_("“%(address)s” is not an email address such as office@example.org", address=typed[:80]))
