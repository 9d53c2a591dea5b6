import pytest

from tests.trainer.auto.outside.house import HOUSE, fit


@pytest.fixture(scope="package")
def model():
    return fit(HOUSE.speeches, HOUSE.roster, HOUSE.authored)
