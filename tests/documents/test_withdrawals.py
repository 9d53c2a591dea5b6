from streamfilter.bus import open_bus
from streamfilter.documents.withdrawals import WithdrawnIds, read_withdrawals, reinstate, withdraw
from streamfilter.events import CommitteeTags
from streamfilter.members import Directory, member_message
from streamfilter.ops import backup


def test_a_follower_knows_of_a_withdrawal_as_soon_as_it_is_published(bus):
    with bus.reader(bus.topics.withdrawals) as reader:
        withdrawn = WithdrawnIds(reader)
        assert withdrawn() == set()
        withdraw(bus, ["a", "b"])
        assert withdrawn() == {"a", "b"}
        reinstate(bus, ["a"])
        assert withdrawn() == {"b"}


def test_withdrawals_and_committee_tags_survive_the_loss_of_the_bus(embedded_settings, tmp_path):
    tie = CommitteeTags(committee="Ports/Harbours", tags=["body:Ports"])
    with open_bus(embedded_settings) as bus:
        [_, kept] = withdraw(bus, ["a", "b"], "Sent in error")
        reinstate(bus, ["a"])
        bus.publish([member_message(bus.topics.members, tie)])
        backup.save(bus, tmp_path / "backup.gz")
    with open_bus(embedded_settings.model_copy(update={"data_dir": tmp_path / "new"})) as bus:
        backup.restore(bus, tmp_path / "backup.gz")
        assert (read_withdrawals(bus), Directory.read(bus).ties) == ({"b": kept}, {tie.committee: tie})
