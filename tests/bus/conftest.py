import pytest

from streamfilter.bus import open_bus
from tests.broker.proxy import Proxy
from tests.bus.secured import SecuredTest


@pytest.fixture
def kafka_bus(kafka_settings):
    with open_bus(kafka_settings) as bus:
        yield bus


@pytest.fixture
def proxy(kafka_broker):
    with Proxy(kafka_broker) as running:
        yield running


@pytest.fixture
def proxied_bus(kafka_settings, proxy):
    with open_bus(kafka_settings.model_copy(update={"kafka": proxy.address, "kafka_session_timeout": 6})) as bus:
        yield bus


@pytest.fixture
def secured(secured_broker, tmp_path):
    return SecuredTest(secured_broker, tmp_path)
