import json
import logging
import signal
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from prometheus_client import Counter
from prometheus_client.parser import text_string_to_metric_families

from streamfilter.errors import SettingsError
from streamfilter.runtime import Service, running
from streamfilter.runtime.registry import ServiceRegistry, get

log = logging.getLogger("streamfilter.test")


def test_health_fails_when_the_loop_stops_and_allows_for_one_long_step():
    now = [0]
    service = Service("x", stall_seconds=10, clock=lambda: now[0])

    def status_after(seconds):
        now[0] += seconds
        return service.answer("/healthz").status

    assert [status_after(10), status_after(1)] == [200, 503]
    assert service.registry.get_sample_value("streamfilter_healthy", {"service": "x"}) == 0
    with service.busy(100):
        assert [status_after(110), status_after(1)] == [200, 503]
    assert [status_after(10), status_after(1)] == [200, 503]


def test_readiness_gives_its_reason_over_http(embedded_settings):
    with running("x", embedded_settings) as service:
        assert get(service.port, "/readyz") == (False, "starting\n")
        service.waiting("no model")
        assert get(service.port, "/readyz") == (False, "no model\n")
        service.ready()
        assert get(service.port, "/readyz?probe=1") == (True, "ok\n")
        with pytest.raises(HTTPError, match="404"):
            urlopen(f"http://127.0.0.1:{service.port}/")
        signal.raise_signal(signal.SIGTERM)
        assert service.stopping.wait(60)
        assert get(service.port, "/readyz") == (False, "stopping\n")
    assert get(service.port, "/healthz") == (False, "not answering")


def test_services_without_a_port_do_not_collide_and_a_taken_port_is_named(embedded_settings):
    with running("a", embedded_settings) as first, running("b", embedded_settings) as second:
        assert first.port != second.port
        taken = embedded_settings.model_copy(update={"port": first.port})
        with pytest.raises(SettingsError, match=f"cannot listen on 127.0.0.1:{first.port}"), running("c", taken):
            pass


def test_logs_are_json_lines_with_fields_and_without_the_libraries_chatter(embedded_settings, capsys):
    with running("x", embedded_settings):
        log.warning("two\nlines", extra={"offset": 7, "level": "forged"})
        log.debug("hidden")
        logging.getLogger("httpx").info("POST https://hooks.example/secret")
    started, line, stopped = map(json.loads, capsys.readouterr().err.splitlines())
    assert (started["message"], stopped["message"]) == ("started", "stopped")
    assert line.items() >= {"message": "two\nlines", "offset": 7, "level": "warning", "service": "x"}.items()


def test_text_logs_keep_users_text_on_its_line(embedded_settings, capsys):
    with running("x", embedded_settings.model_copy(update={"log_format": "text", "log_level": "warning"})):
        log.warning("id %s", "a\n\x1b[2Jb", extra={"offset": 7})
    [line] = capsys.readouterr().err.splitlines()
    assert line.endswith("id a  [2Jb offset=7")


def test_one_port_answers_for_a_family(embedded_settings, tmp_path):
    front, peers = Service("serve"), ServiceRegistry(tmp_path)
    front.peers = peers
    front.ready()
    with running("filter", embedded_settings) as other:
        Counter("streamfilter_documents", "Documents.", registry=other.registry).inc(3)
        peers.register("serve", None)
        peers.register("filter", other.port)
        other.waiting("no model")
        assert front.answer("/healthz").status == 200
        assert front.answer("/readyz")[:2] == (503, b"filter: no model\n")
        peers.register("trainer", None)
        assert front.answer("/healthz")[:2] == (503, b"trainer: not answering\n")
        metrics = list(text_string_to_metric_families(front.answer("/metrics").body.decode()))
    samples = {metric.name: metric.samples for metric in metrics}
    assert len(samples) == len(metrics)
    assert samples["streamfilter_documents"][0].value == 3
    health = {sample.labels["service"]: sample.value for sample in samples["streamfilter_healthy"]}
    assert health == {"serve": 1, "filter": 1, "trainer": 0}
