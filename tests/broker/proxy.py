"""A loopback proxy in front of brokers, which loses chosen requests or replies."""

import enum
import socket
import struct
import threading
from contextlib import suppress


class Api(enum.IntEnum):
    PRODUCE = 0
    FETCH = 1
    METADATA = 3
    OFFSET_FETCH = 9
    FIND_COORDINATOR = 10
    INIT_PRODUCER_ID = 22
    ADD_PARTITIONS_TO_TXN = 24
    ADD_OFFSETS_TO_TXN = 25
    END_TXN = 26
    TXN_OFFSET_COMMIT = 28


class Fate(enum.Enum):
    PASS = enum.auto()
    LOSE_REQUEST = enum.auto()
    """The connection closes before the broker sees the request."""
    LOSE_REPLY = enum.auto()
    """The broker acts, and the connection closes in place of the reply."""
    SILENCE = enum.auto()
    """The broker acts, and the reply never comes."""


class Proxy:
    """`rule(api_key)` gives each request's fate. Clients stay on the proxy, since it rewrites the brokers' ports."""

    def __init__(self, brokers):
        self.rule = lambda api: Fate.PASS
        self.rewrite = lambda api, reply: reply
        """Gives the bytes to pass on in place of a reply."""
        self.lost = 0
        self._servers, self._connections, self._rewrites = [], set(), {}
        for broker in brokers.split(","):
            host, port = broker.rsplit(":", 1)
            self._servers.append(server := socket.create_server(("127.0.0.1", 0)))
            old, new = (host.encode() + struct.pack(">i", number) for number in (int(port), server.getsockname()[1]))
            self._rewrites[old] = new
            _start(self._accept, server, (host, int(port)))
        self.address = ",".join(f"127.0.0.1:{server.getsockname()[1]}" for server in self._servers)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _hang_up(*self._servers)
        self.hang_up()

    def hang_up(self):
        _hang_up(*self._connections.copy())

    def once(self, api, fate):
        """Give the next request of this kind this fate."""
        fates = [fate]
        self.rule = lambda key: fates.pop() if key == api and fates else Fate.PASS

    def _accept(self, server, broker):
        with server, suppress(OSError):
            while True:
                _start(self._serve, server.accept()[0], broker)

    def _serve(self, client, address):
        """A broker answers a connection's requests one at a time, so the proxy can too."""
        self._connections.add(client)
        with client, suppress(OSError), socket.create_connection(address) as broker:
            for end in (client, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                request = _frame(client)
                [api] = struct.unpack_from(">h", request, 4)
                if (fate := self.rule(api)) is not Fate.LOSE_REQUEST:
                    broker.sendall(request)
                    reply = _frame(broker)
                if fate is not Fate.PASS:
                    self.lost += 1
                    while fate is Fate.SILENCE and client.recv(2**16):
                        pass
                    break
                if api in (Api.METADATA, Api.FIND_COORDINATOR):
                    for old, new in self._rewrites.items():
                        reply = reply.replace(old, new)
                client.sendall(self.rewrite(api, reply))
        self._connections.discard(client)


def _frame(connection):
    header = _exactly(connection, 4)
    return header + _exactly(connection, int.from_bytes(header))


def _exactly(connection, size):
    data = b""
    while len(data) < size:
        if not (piece := connection.recv(size - len(data), socket.MSG_WAITALL)):
            raise ConnectionError
        data += piece
    return data


def _start(target, *arguments):
    threading.Thread(target=target, args=arguments, daemon=True).start()


def _hang_up(*connections):
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
