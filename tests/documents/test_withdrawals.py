from streamfilter.bus import open_bus
from streamfilter.demo import parliament
from streamfilter.documents.withdrawals import WithdrawnIds, read_withdrawals, reinstate, withdraw
from streamfilter.events import CommitteeTags, Document, Notification
from streamfilter.members import Directory, member_message
from streamfilter.model.store import ModelStore
from streamfilter.ops import backup
from tests.filter.harness import command, filtering, publish, read, settle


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


def test_undoing_a_withdrawal_routes_what_the_filter_passed_over_and_teaches_the_trainer_again(
    embedded_settings, small_model
):
    ModelStore(embedded_settings.models_location).publish(small_model)
    document = parliament.documents(1)[0].model_copy(update={"authors": ("an-author",)})
    with open_bus(embedded_settings) as bus:
        publish(bus, [document])
        command(embedded_settings, "withdraw", document.id)
        with filtering(embedded_settings) as service:
            settle(bus, service)
            assert read(bus, bus.topics.notifications) == []
            command(embedded_settings, "withdraw", document.id, "--undo")
            settle(bus, service)
        assert "saltmarsh" in [one.subject for one in read(bus, bus.topics.notifications, Notification)]
        assert Document.parse(read(bus, bus.topics.authored)[-1].value).authors == document.authors
