import pytest

from streamfilter.bus import open_bus
from tests.broker.proxy import Proxy


@pytest.fixture
def kafka_bus(kafka_settings):
    with open_bus(kafka_settings) as bus:
        yield bus


@pytest.fixture
def proxy(kafka_broker):
    with Proxy(kafka_broker) as running:
        yield running
