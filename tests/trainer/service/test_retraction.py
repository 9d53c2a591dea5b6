"""What the trainer does after `retract`."""

import pytest

from streamfilter.bus import Outgoing
from streamfilter.demo import parliament
from tests.filter.harness import command
from tests.trainer.gate.test_gate import later, shuffled

GOOD = parliament.speeches(60)
WRONG = [speech.model_copy(update={"mp_id": f"other-{speech.mp_id}"}) for speech in later(140)]


@pytest.fixture
def tainted(rig):
    """Most of what the model has learnt is another parliament's."""
    rig.send(GOOD + WRONG)
    rig.start(method="rocchio")
    assert rig.store.load().info["debates"] == 200
    return rig


def retract(rig, *arguments):
    assert "Retracted" in command(rig.settings, "retract", "interventions", *arguments, "--yes").stdout


@pytest.mark.parametrize("restart", [False, True])
def test_the_next_model_is_free_of_them_and_they_can_come_back(tainted, write_records, restart):
    retract(tainted, file := write_records(WRONG))
    tainted.start(method="rocchio") if restart else tainted.wait(5)
    assert (tainted.store.load().info["debates"], set(tainted.store.load().columns)) == (60, set(parliament.MEMBERS))
    command(tainted.settings, "publish", "interventions", file)
    tainted.wait(5)
    assert tainted.store.load().info["debates"] == 200


def test_the_same_loss_without_a_retraction_is_refused(tainted):
    tainted.bus.publish(Outgoing(tainted.bus.topics.interventions, speech.id, None) for speech in WRONG)
    assert (tainted.wait(5), tainted.store.last_training().outcome) == (1, "refused")


def test_a_retraction_lets_no_bad_import_in(tainted, write_records):
    tainted.send(shuffled(later(60, seed=2)))
    retract(tainted, write_records(WRONG))
    tainted.wait(5)
    assert (tainted.store.load().info["debates"], tainted.store.last_training().outcome) == (60, "refused")
    fits = tainted.fits
    tainted.start(method="rocchio")
    assert tainted.fits == fits


def test_everything_can_be_retracted_and_replaced(tainted):
    retract(tainted, "--since", "2000-01-01")
    tainted.wait(5)
    assert "every speech was retracted" in tainted.store.last_training().reason
    tainted.send(GOOD)
    tainted.wait(5)
    assert tainted.store.load().info["debates"] == 60
