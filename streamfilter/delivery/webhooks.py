"""Sends one webhook, signed to the Standard Webhooks specification, to an address that has been checked."""

import asyncio
import datetime as dt
import socket
import ssl
from collections.abc import Sequence
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx
from standardwebhooks.webhooks import Webhook

from streamfilter.delivery.subscriptions import SendError, Subscription
from streamfilter.settings import Settings

Address = IPv4Address | IPv6Address
Networks = Sequence[IPv4Network | IPv6Network]

MAX_URL = 2000
_NAT64, _UNICAST = IPv6Network("64:ff9b::/96"), IPv6Network("2000::/3")
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")  # older Pythons call most of it global


def resolve(host: str) -> list[str]:
    """The addresses of a host."""
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def check(url: str, allowed: Networks) -> tuple[httpx.URL, list[Address]]:
    """The URL and its addresses, all of which are public or allowed. Plain HTTP is for allowed networks only."""
    try:
        parsed = httpx.URL(url)
        usable = parsed.scheme in ("http", "https") and parsed.host and not parsed.userinfo
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or len(url) > MAX_URL or not 0 < (parsed.port or 1) < 2**16:
        raise SendError("write the endpoint as https://HOST/PATH, without a user name or password")
    try:
        addresses = [_unmapped(ip_address(found)) for found in dict.fromkeys(resolve(parsed.raw_host.decode()))]
    except (OSError, ValueError):
        addresses = []
    if not addresses:
        raise SendError("the endpoint's host name was not found")
    outside = [address for address in addresses if not any(address in network for network in allowed)]
    if not all(map(_public, outside)):
        raise SendError("the endpoint has a private or local address, which the operator has not allowed")
    if outside and parsed.scheme != "https":
        raise SendError("an endpoint on the internet must use https")
    return parsed, addresses


def send(settings: Settings, subscription: Subscription, message_id: str, body: bytes) -> None:
    """Returns once the endpoint has answered 2xx, or raises `SendError`."""
    url, addresses = check(subscription.target, settings.webhook_allowed_networks)
    now = dt.datetime.now(dt.UTC)
    headers = {
        "Host": url.netloc.decode(),
        "User-Agent": "streamfilter",
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(subscription.secret).sign(message_id, now, body.decode()),
    }
    try:
        response = asyncio.run(_post(url, addresses, headers, body, settings.webhook_timeout))
    except (TimeoutError, httpx.TimeoutException):
        raise SendError(f"no answer in {settings.webhook_timeout:g} seconds") from None
    except (httpx.TransportError, OSError) as error:
        cause = "its certificate is not trusted" if "CERTIFICATE_VERIFY" in str(error) else "the connection failed"
        raise SendError(cause) from None
    if not response.is_success:
        wait = response.headers.get("retry-after", "")
        raise SendError(
            f"it answered {response.status_code}" + ", and redirects are not followed" * response.is_redirect,
            retry_after=min(float(wait), 3600) if wait.isdecimal() else 0,
            gone=response.status_code == httpx.codes.GONE,
        )


async def _post(
    url: httpx.URL, addresses: list[Address], headers: dict[str, str], body: bytes, seconds: float
) -> httpx.Response:
    """Connect to the checked addresses, never to the name, which might now resolve elsewhere.

    A bare transport follows no redirect, uses no proxy and logs no URL. The deadline covers the whole exchange, and the
    answer's body is not read, so an endpoint cannot hold a sender by trickling bytes.
    """
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": seconds / min(len(addresses), 3)}}
    async with asyncio.timeout(seconds), httpx.AsyncHTTPTransport(verify=_trust()) as transport:
        for address in addresses:
            pinned = url.copy_with(host=str(address))
            try:
                request = httpx.Request("POST", pinned, headers=headers, content=body, extensions=extensions)
                response = await transport.handle_async_request(request)
                break
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if address is addresses[-1]:
                    raise
        await response.aclose()
        return response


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
