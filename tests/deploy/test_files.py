"""The deployment files, checked with the tools that read them."""

import json
import os
import re
import subprocess
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

from streamfilter.settings import load_settings

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "deploy" / "prometheus"
RULES = [rule for group in yaml.safe_load((PROMETHEUS / "rules.yml").read_text())["groups"] for rule in group["rules"]]
RULE_TESTS = sorted(PROMETHEUS.glob("tests/*.yml"))


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_promtool_accepts_the_configuration_and_passes_the_rule_tests(installed):
    run(installed("promtool"), "check", "config", PROMETHEUS / "prometheus.yml")
    run(installed("promtool"), "test", "rules", *RULE_TESTS)


def test_amtool_accepts_the_configuration(installed):
    run(installed("amtool"), "check-config", ROOT / "deploy" / "alertmanager.yml")


def test_every_alert_fires_in_one_test_stays_quiet_in_another_and_has_a_runbook_entry():
    cases = [case for path in RULE_TESTS for case in yaml.safe_load(path.read_text())["tests"]]
    tested = {(check["alertname"], bool(check["exp_alerts"])) for case in cases for check in case["alert_rule_test"]}
    assert tested == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}
    entries = re.findall(r"^## (\w+)$", (ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE)
    assert entries == [rule["alert"] for rule in RULES]
    assert [rule["annotations"]["runbook"] for rule in RULES] == [f"docs/runbook.md#{name.lower()}" for name in entries]


@pytest.fixture
def compose(installed, tmp_path):
    (tmp_path / ".env").touch()
    env = {name: value for name, value in os.environ.items() if not name.endswith("_PASSWORD")}
    command = [installed("docker-compose"), "--env-file", tmp_path / ".env", "--profile", "ingest", "config"]
    return lambda: subprocess.run([*command, "--format", "json"], cwd=ROOT, env=env, capture_output=True, text=True)


def test_the_compose_file_has_no_default_password(compose):
    assert "run deploy/make-env first" in compose().stderr


def test_every_container_has_a_health_check_and_only_loopback_ports(compose, tmp_path):
    env = tmp_path / ".env"
    env.unlink()
    run(ROOT / "deploy" / "make-env", cwd=tmp_path)
    assert env.stat().st_mode & 0o077 == 0
    passwords = env.read_text()
    assert subprocess.run(ROOT / "deploy" / "make-env", cwd=tmp_path, capture_output=True).returncode
    assert env.read_text() == passwords

    services = json.loads(compose().stdout)["services"]
    assert not {"ports", "container_name"} & set(services["filter"]), "these would stop it from scaling"
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
        assert all(Path(mount["source"]).exists() for mount in service.get("volumes", []) if mount["type"] == "bind")


def test_the_settings_file_is_valid_with_its_examples_too(tmp_path):
    text = (ROOT / "deploy" / "streamfilter.toml").read_text()
    (tmp_path / "all.toml").write_text(re.sub(r"^# (\w+ = )", r"\1", text, flags=re.MULTILINE))
    settings = load_settings(tmp_path / "all.toml")
    assert (settings.smtp_host, len(settings.recesses)) == ("mailpit", 1)


def test_the_image_and_the_package_install_the_versions_that_are_tested():
    assert "--constraint constraints.txt" in (ROOT / "deploy" / "Dockerfile").read_text()
    assert re.search(r"^COPY .*constraints.txt", (ROOT / "deploy" / "Dockerfile").read_text(), re.MULTILINE)
    assert "!constraints.txt" in (ROOT / "deploy" / "Dockerfile.dockerignore").read_text().split()
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    [client] = [re.sub(r"\[.*\]", "", line) for line in required if line.startswith("kafka-python")]
    assert client == f"kafka-python=={version('kafka-python')}"
    assert client in (ROOT / "constraints.txt").read_text().split()


@pytest.mark.parametrize(("own", "expected"), [("KAFKA_PASSWORD=own\n", "own"), ("", "postgres")], ids=["new", "0.1.0"])
def test_the_broker_and_the_mail_viewer_have_passwords_with_any_env_file(compose, tmp_path, own, expected):
    (tmp_path / ".env").write_text(f"POSTGRES_PASSWORD=postgres\nGRAFANA_PASSWORD=grafana\n{own}")
    given = {name: service.get("environment") for name, service in json.loads(compose().stdout)["services"].items()}
    assert {given[name]["STREAMFILTER_KAFKA_PASSWORD"] for name in ("filter", "serve", "ingest")} == {expected}
    assert f'user_streamfilter="{expected}";' in given["kafka"]["KAFKA_LISTENER_NAME_HOST_PLAIN_SASL_JAAS_CONFIG"]
    assert given["mailpit"]["MP_UI_AUTH"] == "admin:grafana"
