"""A real broker with the settings of docker-compose.yml. Only its addresses and its folder differ."""

import re
from pathlib import Path

import pytest
import yaml
from confluent_kafka.admin import AdminClient, ConfigResource

from streamfilter.bus import open_bus
from streamfilter.errors import BusError
from streamfilter.settings import Settings
from tests.broker.cluster import Cluster, free_ports
from tests.bus.helpers import read_all, send, values, work_off, worker_of

COMPOSE = Path(__file__).parents[2] / "docker-compose.yml"


@pytest.mark.kafka
def test_the_broker_syncs_every_write_and_admits_only_those_with_the_password(java, tmp_path):
    ports = dict(zip(["9092", "19092", "19093", "19094"], map(str, free_ports(4)), strict=True))
    text = re.sub(r"\$\{KAFKA_PASSWORD.*?\}\}", "a-test-password", COMPOSE.read_text())
    text = re.sub(
        r"(kafka|localhost|127.0.0.1|(?<=//)):(1?909\d)\b", lambda at: f"127.0.0.1:{ports.get(at[2], 1)}", text
    )
    services = yaml.safe_load(text)["services"]
    given = services["kafka"]["environment"]
    properties = {name.removeprefix("KAFKA_").lower().replace("_", "."): value for name, value in given.items()}
    del properties["log.dirs"]
    login = {
        name.removeprefix("STREAMFILTER_").lower(): value for name, value in services["filter"]["environment"].items()
    }
    del login["config"]
    local = services["kafka"]["healthcheck"]["test"][-1]

    with Cluster(tmp_path, port=int(local.split(":")[1]), properties=properties):
        with open_bus(Settings(**login)) as bus, worker_of(bus) as worker:
            send(bus, bus.topics.documents, [b"x"])
            work_off(bus, worker)
        admin = AdminClient({"bootstrap.servers": local})
        topics = [*bus.topics.fixed(), "__consumer_offsets", "__transaction_state"]
        configs = admin.describe_configs([ConfigResource("topic", name) for name in topics]).values()
        assert {config.result()["flush.messages"].value for config in configs} == {"1"}

        for address in (login["kafka"], f"127.0.0.1:{ports['9092']}"):
            with open_bus(Settings(**login | {"kafka": address})) as bus:
                assert values(read_all(bus, bus.topics.notifications)) == [b"x"]
            with pytest.raises(BusError, match="SASL"), open_bus(Settings(kafka=address, kafka_timeout=0.5)):
                pass
