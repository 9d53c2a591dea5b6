"""Adjustments to kafka-python's connections."""

import ssl
import time
from functools import partial
from typing import Any

from kafka.errors import KafkaConnectionError, KafkaError, SaslAuthenticationFailedError, UnsupportedSaslMechanismError
from kafka.net.manager import KafkaConnectionManager

_READ_BYTES = 2**16


class Connections(KafkaConnectionManager):  # type: ignore[misc]
    """The library's connection pool, made to read in large pieces and to remember why a connection failed."""

    last_failure: Exception | None = None
    disconnects = 0
    """How many open connections have failed."""

    def throttle(self, node_id: int | None) -> float:
        """The seconds for which the broker has told us to pause. The library would fail requests meanwhile."""
        paused = [conn for node, conn in self._conns.items() if node_id in (None, node) and "throttle" in conn.paused]
        # A pause that is over lasts until the next poll lifts it.
        return max((max(0.001, conn._throttle_time - time.monotonic()) for conn in paused), default=0.0)

    def maybe_raise_auth_failure(self, node_id: Any) -> None:
        """Raise a failed login once only, so that a later attempt can succeed."""
        if error := self._auth_failures.pop(node_id, None):
            raise error

    async def _connect(self, node: Any, conn: Any, **options: Any) -> None:
        await super()._connect(node, conn, **options)
        self.last_failure = error = conn.init_future.exception
        if error is None:
            conn.close_future.add_errback(self._count_disconnect)
        # The library would go on trying until the deadline, and then report a timeout.
        if isinstance(cause := getattr(error, "__context__", None), ssl.SSLCertVerificationError):
            reason = f"its certificate is not trusted ({cause.verify_message}). Check kafka_ca_file"
            self._auth_failures[node.node_id] = KafkaError(reason)
        elif isinstance(error, SaslAuthenticationFailedError):
            self._auth_failures[node.node_id] = error
        elif isinstance(error, UnsupportedSaslMechanismError):
            self._auth_failures[node.node_id] = SaslAuthenticationFailedError()

    def _count_disconnect(self, _: Exception) -> None:
        self.disconnects += 1

    async def _build_transport(self, node: Any, timeout_at: float | None = None) -> Any:
        transport = await super()._build_transport(node, timeout_at=timeout_at)
        transport._sock_recv = partial(self._receive, transport._sock)
        return transport

    def _receive(self, connection: Any) -> tuple[bytes, Exception | None]:
        """Read all that has arrived. The library's 4 KB reads would be most of the cost of fetching a transcript."""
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
