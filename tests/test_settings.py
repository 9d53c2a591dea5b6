import pytest

from streamfilter.errors import SettingsError
from streamfilter.settings import load_settings


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (file := tmp_path / "s.toml").write_text('port = 1\nmodels = "file"\ntopic_prefix = "file."', encoding="utf-8-sig")
    monkeypatch.setenv("STREAMFILTER_PORT", "2")
    monkeypatch.setenv("STREAMFILTER_MODELS", "variable")
    settings = load_settings(file, port=3, models=None)
    assert (settings.port, settings.models, settings.topic_prefix) == (3, "variable", "file.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("prot = 1", "prot"), ('port = "x"', "port"), ("port 1", "line 1"), ('language = "es."', "language")],
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, content, cause):
    (file := tmp_path / "s.toml").write_text(content)
    with pytest.raises(SettingsError, match=rf"s\.toml.*{cause}"):
        load_settings(file)


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(SettingsError, match=r"missing\.toml"):
        load_settings(tmp_path / "missing.toml")
