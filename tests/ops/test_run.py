"""`streamfilter run` as an operator meets it: real processes, and a real Prometheus."""

import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import yaml

from streamfilter.bus import Outgoing, open_bus
from streamfilter.demo import parliament
from streamfilter.events import Document, Routing
from streamfilter.runtime.registry import get
from tests.deploy.test_files import PROMETHEUS, ROOT, RULES
from tests.filter.harness import free_port, publish, read, until, variables

SERVICES = {"filter", "trainer", "monitor", "deliver", "serve", "ingest"}


@contextmanager
def process(command, log, **options):
    with log.open("wb") as output, subprocess.Popen(command, stderr=output, **options) as started:
        try:
            yield started
        finally:
            started.terminate()
            print(log.read_text())


def system(settings, folder, *flags, **env):
    command = [sys.executable, "-m", "streamfilter", "run", *map(str, flags)]
    return process(command, folder / "run.log", env=os.environ | variables(settings) | env)


def pids(folder, message="started"):
    """For each service, the processes that have logged this."""
    found = {}
    for line in (folder / "run.log").read_text().split("\n")[:-1]:
        if (entry := json.loads(line))["message"] == message and entry["service"] != "run":
            found.setdefault(entry["service"], []).append(entry.get("pid"))
    return found


def alive(pid):
    """An orphan that has ended may stay a zombie where nothing reaps it, as in a container."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


@contextmanager
def prometheus(program, target, folder):
    """With the shipped configuration, but for its addresses and pace. Yields a function that runs a query."""
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    del config["alerting"], config["scrape_configs"][0]["dns_sd_configs"]
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(PROMETHEUS / "rules.yml", folder)
    address = f"127.0.0.1:{free_port()}"
    command = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address={address}"]

    def query(expression):
        with suppress(httpx.TransportError, json.JSONDecodeError):  # it is still starting
            answer = client.get("/api/v1/query", params={"query": expression.replace("$__rate_interval", "10m")}).json()
            assert answer["status"] == "success", answer
            return [float(series["value"][1]) for series in answer["data"]["result"]]
        return []

    with (
        process(command, folder / "prometheus.log", cwd=folder),
        httpx.Client(base_url=f"http://{address}", trust_env=False) as client,
    ):
        yield query


def test_prometheus_scrapes_a_running_system_which_restarts_a_killed_filter_and_stops_cleanly(
    embedded_settings, installed, tmp_path
):
    quick = {"retrain_quiet": 0.3, "retrain_after": 1, "retrain_interval": 1, "monitor_interval": 1}
    settings, port = embedded_settings.model_copy(update=quick), free_port()
    (tmp_path / "in").mkdir()
    speeches = parliament.speeches(132)
    past, coming = (
        [s for s in speeches if s.debate_id < "debate-0-0120"],
        [s for s in speeches if s.debate_id >= "debate-0-0120"],
    )
    papers = [
        Document(id=speech.debate_id, title=speech.title, date=speech.date, tags=speech.tags)
        for speech in coming
        if speech.position == 0
    ]
    panels = json.loads((ROOT / "deploy/grafana/dashboards/streamfilter.json").read_text())["panels"]
    queries = {target["expr"] for panel in panels for target in panel.get("targets", [])}

    with (
        open_bus(settings) as bus,
        prometheus(installed("prometheus"), f"127.0.0.1:{port}", tmp_path) as query,
        system(settings, tmp_path, "--port", port, "--watch-documents", tmp_path / "in") as run,
    ):
        until(lambda: get(port, "/readyz")[1] == "filter: no model yet, so documents are left on their topic\n")
        assert get(port, "/healthz")[0]
        os.kill(pids(tmp_path)["filter"][0], signal.SIGKILL)
        until(lambda: len(pids(tmp_path)["filter"]) == 2)
        until(lambda: query("streamfilter_training_seconds_count and on() streamfilter_latency_seconds_count"))

        bus.publish(Outgoing(bus.topics.interventions, speech.id, speech.dump()) for speech in past)
        publish(bus, papers)
        bus.publish([Outgoing(bus.topics.documents, "bad", b"{nope")])
        until(lambda: len(read(bus, bus.topics.routings, Routing)) == len(papers))
        assert get(port, "/readyz")[0]
        bus.publish(Outgoing(bus.topics.interventions, speech.id, speech.dump()) for speech in coming)

        def without_data():
            get(port, "/sign-in")
            queries.difference_update([q for q in queries if any(map(math.isfinite, query(q)))])
            return queries

        with suppress(AssertionError):
            until(lambda: not without_data())
        assert not without_data()
        for metric in set(re.findall(r"streamfilter_\w+", " ".join(rule["expr"] for rule in RULES))):
            assert query(f"last_over_time({metric}[10m])"), f"an alert depends on {metric}, which no service gives"
        until(lambda: query('ALERTS{alertname="DeadLetters", alertstate="firing"}'))
        page = get(port, "/metrics")[1]
        assert not [mp_id for mp_id in parliament.MEMBERS if mp_id in page]
    assert run.returncode == 0
    assert set(pids(tmp_path, "stopped")) == SERVICES


def test_without_the_web_extra_run_answers_on_the_port_and_killed_outright_leaves_no_orphan(
    embedded_settings, tmp_path
):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['fastapi'] = None")
    port = free_port()
    with system(embedded_settings, tmp_path, "--port", port, PYTHONPATH=str(tmp_path)) as run:
        until(lambda: len(pids(tmp_path)) == 3 and get(port, "/healthz")[0])
        run.kill()
    children = pids(tmp_path)
    assert set(children) == {"filter", "trainer", "monitor"}
    until(lambda: not any(alive(pid) for (pid,) in children.values()))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the services are not forked")
def test_forked_services_have_their_own_names_and_end_when_run_is_killed(embedded_settings, tmp_path):
    def mapped(pid):
        return Path(f"/proc/{pid}/maps").read_text()

    with system(embedded_settings, tmp_path, "--port", 0) as run:
        until(lambda: len(pids(tmp_path)) == 5 and "serve" in pids(tmp_path, "ready"))
        children = pids(tmp_path)
        for name, (pid,) in children.items():
            assert Path(f"/proc/{pid}/cmdline").read_text().strip("\0 ") == f"streamfilter {name}"
            assert os.getsid(pid) == pid
        assert "cryptography" not in mapped(children["serve"][0]), "only OpenID Connect needs it"
        run.kill()
    until(lambda: not any(alive(pid) for (pid,) in children.values()))
    assert pids(tmp_path, "stopped").keys() == children.keys()
