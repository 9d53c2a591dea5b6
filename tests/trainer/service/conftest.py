import pytest

from streamfilter.bus import open_bus
from tests.trainer.service.rig import SPEECHES, Rig


@pytest.fixture
def rig(embedded_settings, monkeypatch):
    with open_bus(embedded_settings) as bus:
        rig = Rig(embedded_settings, bus)
        rig.watch_fits(monkeypatch)
        with rig.stack:
            yield rig


@pytest.fixture
def trained(rig):
    rig.send(SPEECHES)
    assert rig.start() == 1
    return rig
