import datetime as dt
import re
import subprocess
import sys
from pathlib import Path

import pytest

import streamfilter
from streamfilter.model.store import ModelStore
from tests.routing.keywords import keyword_model


def test_the_documented_examples_run(parliament_model, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    ModelStore("models").publish(parliament_model)
    Path("papers").mkdir()
    Path("papers/quota.txt").write_text("The cod quota\n\nThe fishing fleet needs a larger cod quota.")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    printed = capsys.readouterr().out
    assert re.search(r"^saltmarsh 0\.\d+ .*cod", printed, re.MULTILINE)
    assert "Sent: it is about the declared interest “rural broadband”." in printed
    assert "quota" in printed.splitlines()[-1]


def test_importing_the_package_loads_no_library():
    check = "import sys, streamfilter; sys.exit(bool({'numpy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_every_public_name_resolves():
    assert [getattr(streamfilter, name).__name__ for name in streamfilter.__all__] == streamfilter.__all__
    assert not hasattr(streamfilter, "nothing")


def test_mistakes_are_named(tmp_path):
    router = streamfilter.Router(keyword_model())
    with pytest.raises(streamfilter.StreamfilterError, match="document 2: the document is empty"):
        router.score([{"id": "a", "title": "fishing"}, {"id": "b"}])
    with pytest.raises(TypeError, match="in a list"):
        router.score({"id": "a", "title": "fishing"})
    with pytest.raises(streamfilter.StreamfilterError, match="no model in"):
        streamfilter.load(tmp_path)


@pytest.mark.parametrize("today", ["2020-01-31", dt.datetime(2020, 1, 31, 12)])
def test_members_may_be_dicts_and_the_day_a_string_or_a_time(parliament_model, tmp_path, today):
    ModelStore(tmp_path).publish(parliament_model)
    members = [{"id": "new", "end": "2020-01-31"}, {"mp_id": "new", "always_words": ["zeppelins"]}]
    router = streamfilter.load(tmp_path, members=members, today=today)
    assert [one.subject for one in router.score([{"id": "d", "title": "Zeppelins"}])] == ["new"]
    with pytest.raises(streamfilter.StreamfilterError, match="member 3: volume"):
        streamfilter.load(tmp_path, members=[*members, {"mp_id": "new", "volume": 9}])
    with pytest.raises(streamfilter.StreamfilterError, match="today: write the date"):
        streamfilter.load(tmp_path, today="soon")
