"""Keeps requests to addresses that users supply away from the operator's own network. It needs httpx."""

import socket
import ssl
from collections.abc import Sequence
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx

from streamfilter.errors import RecordError
from streamfilter.locales import N_

Address = IPv4Address | IPv6Address
Networks = Sequence[IPv4Network | IPv6Network]

MAX_URL = 2000
_NAT64, _UNICAST = IPv6Network("64:ff9b::/96"), IPv6Network("2000::/3")
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")  # older Pythons call most of it global


class HostNotFound(RecordError):
    """The name has no address, or the resolver is away."""


def resolve(host: str) -> list[str]:
    """The addresses of a host."""
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def check(url: str, allowed: Networks, *, https_only: bool = True) -> tuple[httpx.URL, list[Address]]:
    """The URL and its addresses, all of which are public or allowed. Otherwise it raises `RecordError`.

    With `https_only`, plain HTTP is for the allowed networks alone.
    """
    try:
        parsed = httpx.URL(url)
        usable = parsed.scheme in ("http", "https") and parsed.host and not parsed.userinfo
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or len(url) > MAX_URL or not 0 < (parsed.port or 1) < 2**16:
        raise RecordError(N_("write the address as https://HOST/PATH, without a user name or password"))
    try:
        addresses = [_unmapped(ip_address(found)) for found in dict.fromkeys(resolve(parsed.raw_host.decode()))]
    except (OSError, ValueError):
        addresses = []
    if not addresses:
        raise HostNotFound("the host name was not found")
    outside = [address for address in addresses if not any(address in network for network in allowed)]
    if not all(map(_public, outside)):
        raise RecordError(N_("the host has a private or local address, which the operator has not allowed"))
    if https_only and outside and parsed.scheme != "https":
        raise RecordError(N_("an address on the internet must use https"))
    return parsed, addresses


class GuardedTransport(httpx.AsyncHTTPTransport):
    """An httpx transport that checks each request, and connects to a checked address: the name might move meanwhile.

    It uses no proxy. Put `asyncio.timeout(seconds)` around the exchange, or the other side can trickle bytes for ever.
    """

    def __init__(self, allowed: Networks, seconds: float, *, https_only: bool = True) -> None:
        # Connections are pooled by address, so a kept one could serve another name than its certificate's.
        super().__init__(verify=_trust(), limits=httpx.Limits(max_keepalive_connections=0))
        self._allowed, self._seconds, self._https_only = allowed, seconds, https_only

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, addresses = check(str(request.url), self._allowed, https_only=self._https_only)
        timeout = {"connect": self._seconds / min(len(addresses), 3)}  # leaves time to try the next address
        extensions = {"sni_hostname": url.raw_host.decode(), "timeout": timeout}
        while True:
            pinned = url.copy_with(host=str(addresses.pop(0)))
            try:
                return await super().handle_async_request(
                    httpx.Request(
                        request.method, pinned, headers=request.headers, stream=request.stream, extensions=extensions
                    )
                )
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if not addresses:
                    raise


@cache
def _trust() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _unmapped(address: Address) -> Address:
    return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address


def _public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
    if address in _NAT64:
        return _public(IPv4Address(address.packed[-4:]))
    return _public(address.sixtofour) if address.sixtofour else address.is_global and address in _UNICAST
