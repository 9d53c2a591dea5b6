"""The filter with its transactions turned off, to show that the checker notices. The product has no such setting."""

from streamfilter.bus.kafka.writer import Writer
from streamfilter.cli.main import main

_commit = Writer.commit


def _publish_then_commit(self, messages, assignment, offsets):
    Writer(self._client, self._admin).publish(messages)
    _commit(self, [], assignment, offsets)


if __name__ == "__main__":
    Writer.commit = _publish_then_commit
    main()
