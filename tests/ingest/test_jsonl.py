import datetime as dt
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.events import MAX_RECORD_BYTES, Document
from tests.ingest.files import documents, reasons, speeches

RECORD = {"id": "a", "title": "Pesca señalada", "date": "2024-03-25"}
LINE = json.dumps(RECORD, ensure_ascii=False)


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff{LINE}\r\n\r\n",
        f"[{LINE}]",
        json.dumps(RECORD, indent=2),
        json.dumps([RECORD], indent=2),
        json.dumps({"documents": [RECORD]}),
        LINE.replace(", ", ",\n "),
        LINE.replace('"title"', '"Title"').replace("}", ', "text": NaN}'),
        LINE.replace("2024-03-25", "25/03/2024"),
    ],
)
def test_other_spellings_give_the_same_record(content):
    found, report = documents(("x", content))
    assert found == [Document(**RECORD)]
    assert not report.problems


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b'{"id": "b",', "invalid JSON at column"),
        (b'{"id": "b", "title": "\xf1"}', "not UTF-8"),
        (b'{"id": "b"}', "needs a title or a text"),
        (b'{"title": "x"}', "id: Field required"),
        (b'{"id": "b", "title": "x", "date": "soon"}', "'soon' is not a date"),
        (b'{"id": "b", "title": "x", "date": 2024}', "not a date"),
        (b'{"id": "b", "text": "\\ud800"}', "text"),
        (b"[1, 2]", "must be a JSON object"),
        (b"[]", "must be a JSON object"),
        (b'{"a":' * 5000, "nested too deeply"),
        (b'{"id": "b", "text": "' + b"x" * MAX_RECORD_BYTES + b'"}', "over the limit of 16 MB"),
    ],
    ids=range(11),
)
def test_a_bad_line_is_refused_by_its_number_and_the_rest_go_on(bad, reason):
    found, report = documents(("x.jsonl", b"\n".join([bad, LINE.encode(), bad, LINE.encode()])))
    assert len(found) == 2
    assert [problem.place for problem in report.problems] == ["x.jsonl:1", "x.jsonl:3"]
    assert reason in reasons(report)


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=4))
def test_what_is_written_is_read_back(texts):
    written = [Document(id=str(n), text=text, date=dt.date(2024, 1, 2)) for n, text in enumerate(texts)]
    assert documents(("x", b"\n".join(map(Document.dump, written))))[0] == written


def test_old_line_ends_and_ids_that_became_floats():
    line = '{"id": "a", "mp_id": 101.0, "text": "x"}\r'
    assert [speech.mp_id for speech in speeches(("x", line * 2))[0]] == ["101", "101"]


def test_flags_name_the_encoding_and_the_keys():
    content = '{"id": "a", "Asunto": "Pesca señalada"}'.encode("utf-16")
    assert "--encoding utf-16" in reasons(documents(("x", content))[1])
    assert documents(("x", content), encoding="utf-16", columns={"title": "asunto"})[0][0].title == "Pesca señalada"


def test_json_lines_need_no_format_library():
    script = """if True:
        import sys
        from streamfilter.ingest import Report, read_documents
        assert len(list(read_documents(["-"], Report()))) == 1
        assert not {"lxml", "numba", "feedparser", "pypdfium2", "python_calamine"} & set(sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", script], input=LINE.encode()).returncode == 0
