import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.errors import RecordError
from streamfilter.events import MAX_RECORD_BYTES, Document, Intervention


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "null"),
        (b"{", "JSON"),
        (b'{"id": "a", "text": "\xff"}', "JSON"),
        (b"[]", "object"),
        (b'{"text": "x"}', "id: Field required"),
        (b'{"id": "a", "title": " ", "text": ""}', "empty"),
        (b'{"id": "a", "text": "x", "date": 2024}', "date: write the date as YYYY-MM-DD"),
        (b'{"id": "a", "text": "x", "date": "last week"}', "date: write the date as YYYY-MM-DD"),
        (b'{"id": "a\\nb", "text": "x"}', "id"),
        pytest.param(b'{"id": "a", "text": "x", "y": ' + b"[" * 5000 + b"]" * 5000 + b"}", "recursion", id="nested"),
        pytest.param(b" " * (MAX_RECORD_BYTES + 1), "limit", id="oversize"),
    ],
)
def test_a_bad_document_is_refused_with_the_reason(value, reason):
    with pytest.raises(RecordError, match=reason):
        Document.parse(value)


def test_harmless_looseness_is_accepted():
    document = Document.parse(
        b'{"id": 7, "title": "x", "date": "2024-05-01T23:30:00Z", "tags": "a", "authors": null, "z": 1}'
    )
    assert document == Document(id="7", title="x", date=dt.date(2024, 5, 1), tags=("a",))
    assert Intervention.parse(b'{"id": "1", "mp_id": "a", "text": "", "role": " Chair"}').role == "chair"


@given(st.text(min_size=1).filter(str.strip), st.none() | st.dates(), st.lists(st.text(), max_size=3))
def test_a_document_survives_the_wire(text, date, tags):
    document = Document(id="a", text=text, date=date, tags=tags)
    assert Document.parse(document.dump()) == document


@pytest.mark.parametrize("field", ["tags", "authors"])
def test_a_list_is_refused_at_its_first_wrong_item(field):
    with pytest.raises(RecordError, match=rf"^{field}\.0: [^;]*$"):
        Document.parse(b'{"id": "a", "text": "x", "%s": [[], [], []]}' % field.encode())
