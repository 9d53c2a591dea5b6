from contextlib import closing, contextmanager

import pytest

from streamfilter.bus import Outgoing
from streamfilter.errors import BusError
from streamfilter.ingest.kept_readers import KeptReaders


def test_a_reader_is_opened_again_only_for_another_start_or_after_a_fault_or_a_close(bus, monkeypatch):
    topic, events, reader = bus.topics.documents, [], bus.reader

    @contextmanager
    def counted(*arguments, **options):
        events.append("open")
        try:
            with reader(*arguments, **options) as one:
                yield one
        finally:
            events.append("close")

    def publish_and_read(key, start):
        kept.publish([Outgoing(topic, key, b"{}")])
        with kept.reader(topic, start=start) as one:
            return sorted(message.key for message in one.drain()), one.positions()

    monkeypatch.setattr(bus, "reader", counted)
    with closing(KeptReaders(bus)) as kept:
        at = None
        for key in "abc":
            keys, at = publish_and_read(key, at)
            assert (keys, events) == ([key], ["open"])
        keys, at = publish_and_read("d", None)
        assert (keys, events) == (list("abcd"), ["open", "close", "open"])
        with pytest.raises(BusError), kept.reader(topic, start=at):
            raise BusError("gone")
        assert publish_and_read("e", at)[0] == ["e"]
    assert events == ["open", "close"] * 3
