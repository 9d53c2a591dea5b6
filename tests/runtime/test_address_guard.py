import asyncio
import socket
from ipaddress import ip_network

import httpx
import pytest

from streamfilter.errors import RecordError
from streamfilter.runtime import address_guard

PUBLIC = "93.184.215.14"


@pytest.fixture
def resolver(monkeypatch):
    """What every name resolves to. `check` is all that these tests call, and it can open no socket."""
    addresses = []
    monkeypatch.setattr(address_guard, "resolve", lambda host: addresses)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))
    return addresses


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "192.0.0.192"),
        *("224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::ffff:127.0.0.1"),
        *("::10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::1"),
    ],
)
def test_one_private_address_among_a_names_refuses_it(resolver, address):
    resolver += [PUBLIC, address]
    with pytest.raises(RecordError, match="private or local"):
        address_guard.check("https://hooks.example/", [ip_network("10.20.0.0/16")])


def test_public_and_allowed_addresses_pass_and_only_allowed_ones_without_tls(resolver):
    resolver += [PUBLIC, "2606:2800:21f::1", f"64:ff9b::{PUBLIC}"]
    assert len(address_guard.check("https://hooks.example/", [])[1]) == 3
    with pytest.raises(RecordError, match="must use https"):
        address_guard.check("http://hooks.example/", [])
    assert address_guard.check("http://hooks.example/", [], https_only=False)
    resolver[:] = ["10.20.1.1"]
    assert address_guard.check("http://hooks.example/", [ip_network("10.20.0.0/16")])[1][0].exploded == "10.20.1.1"
    resolver.clear()
    with pytest.raises(RecordError, match="not found"):
        address_guard.check("https://hooks.example/", [])


@pytest.mark.parametrize(
    "url",
    ["", "hooks.example", "file:///x", "https://", "https://u:p@a.example", "https://a.example:99999", "https://a\n/"],
)
def test_what_is_no_endpoint_is_refused(resolver, url):
    resolver.append(PUBLIC)
    with pytest.raises(RecordError, match="write the address as"):
        address_guard.check(url, [])


def test_a_client_that_follows_redirects_has_each_one_checked(endpoint, monkeypatch):
    monkeypatch.setattr(address_guard, "resolve", lambda host: ["127.0.0.1" if host == "127.0.0.1" else "127.0.0.2"])
    endpoint.answer = lambda body: (307, {"Location": f"http://inside.example:{endpoint.server_port}/"})

    async def post():
        transport = address_guard.GuardedTransport([ip_network("127.0.0.1/32")], 30)
        async with httpx.AsyncClient(transport=transport, follow_redirects=True) as client:
            await client.post(endpoint.url, content=b"x")

    with pytest.raises(RecordError, match="private or local"):
        asyncio.run(post())
    assert len(endpoint.requests) == 1
