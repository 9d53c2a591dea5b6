from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st
from kafka.record.default_records import DefaultRecordBatchBuilder

from streamfilter.bus.kafka.encoding import encode_records, record_batch

FIELD = st.none() | st.binary(max_size=20) | st.integers(60, 9000).map(bytes)


@given(st.lists(st.tuples(FIELD, FIELD), min_size=1, max_size=70), st.booleans(), st.booleans())
def test_a_batch_is_byte_for_byte_the_clients(pairs, transactional, typed):
    headers = [(b"content-type", b"text/plain")] * typed
    builder = DefaultRecordBatchBuilder(2, 0, transactional, 7, 3, 11, 10**7)
    for offset, (key, value) in enumerate(pairs):
        builder.append(offset, 5000, key, value, [(name.decode(), text) for name, text in headers])
    with patch("time.time", lambda: 5.0):
        assert record_batch(*encode_records(pairs, headers), 7, 3, 11, transactional) == builder.build()


def test_batches_stay_within_the_default_limit_and_a_large_message_travels_alone():
    sizes = [400_000, 400_000, 400_000, 3_000_000, 10]
    assert [len(records) for records in encode_records((b"k", bytes(size)) for size in sizes)] == [2, 1, 1, 1]
