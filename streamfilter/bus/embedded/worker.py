"""A group on the embedded bus: one worker is active, and the others stand by."""

import uuid
from collections.abc import Mapping, Sequence

from streamfilter.bus.embedded.log import Log
from streamfilter.bus.interface import Message, Outgoing
from streamfilter.bus.messages import encode

LEASE_SECONDS = 10
_GROUP = "name = :group AND topic = :topic"


class EmbeddedWorker:
    """A `Worker` on the embedded log. A compare-and-set of the offset makes a batch count once, not the lease."""

    def __init__(self, log: Log, topic: str, group: str, instance: str) -> None:
        self._log, self._topic = log, topic
        self._batch: tuple[int, int] | None = None
        self._inherited_end = 0
        """The topic's end when the lease was taken over, until the first commit after that."""
        with log.database.writing() as transaction:
            number = log.topic_id(transaction, topic)
            self._me = {"group": group, "topic": number, "instance": instance, "holder": uuid.uuid4().hex}
            transaction.execute("INSERT OR IGNORE INTO groups (name, topic) VALUES (:group, :topic)", self._me)
            # A restarted instance does not wait for its former self.
            transaction.execute(f"UPDATE groups SET renewed = 0 WHERE {_GROUP} AND instance = :instance", self._me)
        self._claim()

    def poll(self, timeout: float, share: float = 1) -> list[Message]:
        self._log.clean_if_due()
        self._batch = None
        return self._log.signal.wait(lambda: self._next_batch(share), timeout)

    def commit(self, outputs: Sequence[Outgoing]) -> bool:
        if self._batch is None:
            return False
        (start, end), self._batch = self._batch, None
        encoded = list(encode(outputs, self._log.topics))
        with self._log.database.writing() as transaction:
            moved = transaction.execute(
                f"UPDATE groups SET offset = :end WHERE {_GROUP} AND offset = :start",
                self._me | {"start": start, "end": end},
            ).rowcount
            if moved:
                self._log.append(transaction, encoded)
                self._inherited_end = 0
        if moved and encoded:
            self._log.signal.announce()
        return bool(moved)

    def overtaken(self) -> bool:
        """A standby that takes the lease does not count: whichever of the two commits first has done the batch."""
        return self._batch is not None and self._state()[0] != self._batch[0]

    def redelivered(self) -> bool:
        return self._batch is not None and self._batch[0] < self._inherited_end

    def lag(self) -> Mapping[int, int]:
        offset, holder, _ = self._state()
        return {0: self._log.lag(self._topic, offset)} if holder == self._me["holder"] else {}

    def connected(self) -> bool:
        return True

    def close(self) -> None:
        with self._log.database.writing() as transaction:
            transaction.execute(f"UPDATE groups SET renewed = 0 WHERE {_GROUP} AND holder = :holder", self._me)

    def _next_batch(self, share: float) -> list[Message]:
        offset, holder, renewed = self._state()
        active = holder == self._me["holder"]
        if abs(self._log.clock() - renewed) > (LEASE_SECONDS / 3 if active else LEASE_SECONDS):
            active = self._claim()
        if not active or not (messages := self._log.read(self._topic, offset, share=share)):
            return []
        self._batch = (offset, messages[-1].offset + 1)
        return messages

    def _state(self) -> tuple[int, str | None, float]:
        with self._log.database.reading() as connection:
            query = f"SELECT offset, holder, renewed FROM groups WHERE {_GROUP}"
            offset, holder, renewed = connection.execute(query, self._me).fetchone()
        return offset, holder, renewed

    def _claim(self) -> bool:
        """Take or renew the lease. One from the future, after the clock was set back, has lapsed too."""
        if self._state()[1] != self._me["holder"]:
            self._inherited_end = self._log.bounds(self._topic)[1]
        with self._log.database.writing() as transaction:
            claimed = transaction.execute(
                f"""UPDATE groups SET holder = :holder, instance = :instance, renewed = :now
                WHERE {_GROUP} AND (holder = :holder OR abs(:now - renewed) > {LEASE_SECONDS})""",
                self._me | {"now": self._log.clock()},
            )
        return bool(claimed.rowcount)
