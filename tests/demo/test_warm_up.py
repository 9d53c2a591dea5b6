from streamfilter.demo.warm_up import warm_up


def test_the_warm_up_trains_and_routes_without_touching_the_users_system(tmp_path, monkeypatch):
    monkeypatch.setattr("streamfilter.demo.warm_up._DEBATES", 60)
    monkeypatch.setenv("STREAMFILTER_MODELS", str(tmp_path / "real"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "streamfilter.toml").write_text('method = "no such method"')
    steps = []
    warm_up(lambda done, total: steps.append(done))
    assert steps == [0, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["streamfilter.toml"]
