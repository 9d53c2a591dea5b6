import pytest

from streamfilter.bus import open_bus


@pytest.fixture
def embedded(embedded_settings):
    with open_bus(embedded_settings) as bus:
        yield bus
