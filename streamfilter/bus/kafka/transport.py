"""Two adjustments to kafka-python's connections."""

import ssl
from functools import partial
from typing import Any

from kafka.errors import KafkaConnectionError
from kafka.net.manager import KafkaConnectionManager

_READ_BYTES = 2**16


class Connections(KafkaConnectionManager):  # type: ignore[misc]
    """Reads in large pieces, and remembers why a connection failed, which the library only logs."""

    last_failure: Exception | None = None

    async def _build_transport(self, node: Any, timeout_at: float | None = None) -> Any:
        try:
            transport = await super()._build_transport(node, timeout_at=timeout_at)
        except Exception as error:
            self.last_failure = error
            raise
        self.last_failure = None
        transport._sock_recv = partial(self._receive, transport._sock)
        return transport

    def _receive(self, connection: Any) -> tuple[bytes, Exception | None]:
        """The library reads 4 KB at a time, which is most of the cost of fetching a transcript."""
        pieces: list[bytes] = []
        failure = None
        try:
            while piece := connection.recv(_READ_BYTES):
                pieces.append(piece)
            # A broker that refuses a login answers and hangs up. The end of the stream will be seen again.
            failure = None if pieces else KafkaConnectionError("the broker closed the connection")
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            pass
        except OSError as error:
            failure = KafkaConnectionError(error)
        return b"".join(pieces), failure
