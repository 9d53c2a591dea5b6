import json
import shutil
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, TopicPartition

from streamfilter.bus import Outgoing, open_bus
from streamfilter.bus.dead_letters import read_dead_letters
from streamfilter.demo import parliament
from streamfilter.events import Feedback, Preferences, RosterEntry
from streamfilter.model.store import ModelStore
from streamfilter.routing import Router
from tests.bus.helpers import until
from tests.model.store.test_store import damage
from tests.trainer.service.rig import SPEECHES, Rig
from trainer.service.schedule import PATIENCE_SECONDS, Schedule

NEW = parliament.new_speeches()


def test_an_empty_topic_is_no_failure(rig):
    assert rig.start() == 0
    assert (rig.store.last_training(), rig.service.why_not_ready()) == (None, None)
    rig.send(SPEECHES[:3])
    assert rig.wait(5) == 1


def test_an_empty_topic_beside_a_model_from_train_is_no_failure_either(rig, small_model):
    rig.store.publish(small_model)
    assert (rig.start(), rig.store.last_training()) == (1, None)


def test_the_first_model_waits_for_the_end_of_the_import(rig):
    rig.start()
    for start in range(0, len(SPEECHES), 20):
        rig.send(SPEECHES[start : start + 20])
        assert rig.wait(4) == 0
    assert rig.wait(1) == 1
    assert rig.store.load().info["debates"] == 24
    assert rig.metric("trainings_total", outcome="published") == 1
    assert (rig.metric("corpus_interventions"), rig.metric("untrained_interventions")) == (len(SPEECHES), 0)


def test_a_first_model_is_dropped_if_the_import_resumes_during_its_fit(rig):
    rig.send(SPEECHES[:20])
    rig.during_fit = lambda: rig.send(SPEECHES[20:])
    assert rig.start() == 0
    assert rig.wait(5) == 1
    assert rig.store.load().info["debates"] == 24


def test_it_rebuilds_after_n_changes_or_t_seconds(trained):
    trained.send(NEW[:9])
    assert trained.wait(200) == 1
    assert trained.metric("untrained_interventions") == 9
    trained.send(NEW[9:10])
    assert trained.wait(5) == 2
    trained.send(NEW[10:12])
    assert trained.wait(299) == 2
    assert trained.wait(1) == 3


def test_it_never_rebuilds_when_nothing_changed(trained):
    respelt = [json.dumps(json.loads(speech.dump()) | {"extra": 1}, indent=1).encode() for speech in SPEECHES]
    trained.bus.publish(
        Outgoing(trained.bus.topics.interventions, speech.id, value)
        for speech, value in zip(SPEECHES, respelt, strict=True)
    )
    trained.send([SPEECHES[1].model_copy(update={"text": "A slip."}), SPEECHES[1]])
    trained.send_member(Preferences(mp_id="saltmarsh", volume=1))
    trained.send_member(RosterEntry(id="saltmarsh", interests=("ferries",)))
    assert trained.wait(10_000) == trained.start() == trained.wait(10_000) == 1
    assert (trained.fits, trained.metric("untrained_interventions")) == (1, 0)
    assert trained.start(method="timeless") == 2


def test_corrections_and_tombstones_take_effect(trained):
    trained.send(s.model_copy(update={"mp_id": "corrected"}) for s in SPEECHES if s.mp_id == "saltmarsh")
    gone = [speech.id for speech in SPEECHES if speech.mp_id == parliament.CONVERT]
    trained.bus.publish(Outgoing(trained.bus.topics.interventions, key, None) for key in gone)
    assert trained.wait(300) == 2
    assert set(trained.store.load().columns) ^ set(parliament.MEMBERS) == {"corrected", "saltmarsh", parliament.CONVERT}


def test_a_roster_change_takes_effect_without_waiting_for_t(trained):
    trained.send_member(RosterEntry(id="saltmarsh", aliases=(parliament.CONVERT,)))
    assert trained.wait(5) == 2
    assert parliament.CONVERT not in trained.store.load().columns


def test_feedback_needs_no_refit_and_can_be_withdrawn_after_a_restart(trained):
    document = parliament.documents(1)[0]
    mp_id = min(parliament.interested(document.id))

    def score():
        model = trained.store.load()
        return model.score([document]).scores[0, model.columns[mp_id]]

    before = score()
    mark = Feedback(mp_id=mp_id, document_id=document.id, relevant=False, title=document.title, text=document.text)
    trained.bus.publish([Outgoing(trained.bus.topics.feedback, mark.key, mark.dump())])
    assert trained.wait(30) == trained.start() == 2
    assert score() < before / 2
    trained.bus.publish([Outgoing(trained.bus.topics.feedback, mark.key, None)])
    assert trained.wait(30) == 3
    assert (score(), trained.fits) == (before, 1)


def test_a_member_erased_during_a_fit_is_in_no_bundle(trained):
    trained.during_fit = lambda: trained.send_member(RosterEntry(id="saltmarsh", erased=True))
    trained.send(NEW)
    trained.wait(5)
    assert "saltmarsh" not in trained.store.load().columns
    assert trained.wait(5) == 3
    assert not any("saltmarsh" in trained.store.load(version).columns for version in trained.store.versions())


@pytest.mark.parametrize("lost", ["nothing", "the marks", "the letters"])
def test_a_bad_record_gets_one_dead_letter_however_often_the_trainer_starts(rig, monkeypatch, lost):
    topic = rig.bus.topics.interventions
    rig.bus.publish([Outgoing(topic, "a", b"{"), Outgoing(topic, "b", b'{"id": "b", "text": "No speaker."}')])
    rig.send(SPEECHES[:6])
    assert rig.start() == 1
    if lost == "the marks":
        rig.store.save_trainer_state(rig.store.trainer_state().model_copy(update={"reported": {}}))
    elif lost == "the letters":
        monkeypatch.setattr("trainer.service.reporter.read_dead_letters", lambda bus, since: [])
    rig.bus.publish([Outgoing(rig.bus.topics.feedback, "c", b"\xff")])
    rig.start()
    letters = [letter for _, letter in read_dead_letters(rig.bus)]
    assert [letter.key for letter in letters] == ["a", "b", "c"]
    assert (letters[1].topic, letters[1].reason) == (topic, "mp_id: Field required")


def test_a_failed_training_keeps_the_model_and_is_tried_again(trained, monkeypatch):
    def full(self, model):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(ModelStore, "publish", full)
        trained.send(NEW)
        assert trained.wait(5) == trained.wait(14) == 1
    training = trained.store.last_training()
    assert (training.outcome, training.reason) == ("failed", "No space left on device")
    assert trained.metric("trainings_total", outcome="failed") == 1
    assert trained.wait(1) == 2


def test_a_corpus_that_cannot_be_fitted_does_not_delay_the_next(rig):
    rig.send(SPEECHES[:3])
    rig.during_fit = lambda: 1 / 0
    assert rig.start() == 0
    assert rig.store.last_training().reason == "unexpected ZeroDivisionError: see the trainer's log"
    rig.during_fit = lambda: None
    rig.send(SPEECHES)
    assert rig.wait(5) == 1


def test_a_damaged_latest_model_is_replaced_at_the_next_start(trained):
    damage(trained.settings.models_location, trained.store.latest())
    assert trained.start() == 2
    assert trained.store.load().info["debates"] == 24


def test_a_deleted_store_is_filled_again_and_a_refusal_still_stands(trained, monkeypatch):
    monkeypatch.setattr(trained.bus, "bounds", lambda topic: {0: (7, 1000)})
    trained.send(NEW)
    trained.wait(5)
    shutil.rmtree(trained.settings.models_location)
    assert trained.wait(5) == 1
    assert (trained.store.load().info["debates"], trained.store.last_training().outcome) == (24, "refused")


def test_a_model_from_train_gets_the_feedback_and_loses_the_erased(trained, small_model):
    trained.send_member(RosterEntry(id="saltmarsh", erased=True))
    mark = Feedback(mp_id=parliament.CONVERT, document_id="d", relevant=True, title="Harbour dredging")
    trained.bus.publish([Outgoing(trained.bus.topics.feedback, mark.key, mark.dump())])
    trained.wait(30)
    trained.store.publish(small_model)
    trained.wait(5)
    model = trained.store.load()
    assert (model.info["debates"], bool(model.info["inputs"]["feedback"])) == (60, True)
    assert not any("saltmarsh" in trained.store.load(version).columns for version in trained.store.versions())


def test_a_new_release_rebuilds_once_with_no_new_input(rig, monkeypatch):
    rig.send(SPEECHES)
    with monkeypatch.context() as patch:
        patch.setattr("trainer.service.builder.GENERATION", 1)
        assert rig.start() == 1
    assert rig.start() == rig.start() == 2


@pytest.mark.parametrize("change", [{"party": "Blue"}, {"constituency": "Saltmarsh"}, {"committees": ["Fisheries"]}])
def test_the_roster_reaches_the_corpus_and_its_facts_cause_a_rebuild(trained, change):
    trained.send_member(entry := RosterEntry(id="saltmarsh", **change))
    assert (trained.wait(5), list(trained.corpus.roster)) == (2, [entry])
    trained.send_member(entry.model_copy(update={"emails": ("office@example.org",)}))
    assert trained.wait(5) == 2


def test_old_versions_are_pruned(trained):
    trained.start(keep_models=2, keep_model_days=0)
    for speech in NEW[1:6:2]:
        trained.send([speech])
        assert trained.wait(300) == 2


def test_a_topic_that_lost_its_start_is_refused_until_the_operator_accepts_it(trained, monkeypatch):
    monkeypatch.setattr(trained.bus, "bounds", lambda topic: {0: (7, 1000)})
    trained.send(NEW)
    assert trained.wait(5) == trained.start() == 1
    assert "has lost history" in trained.store.last_training().reason
    assert trained.metric("last_training_outcome", outcome="refused") == 1
    assert trained.metric("untrained_interventions") == len(NEW)
    assert trained.start(history_start=7) == 2


@pytest.mark.kafka
def test_records_that_a_broker_deleted_count_as_lost_history(kafka_settings):
    topic, store = kafka_settings.topic_prefix + "interventions", ModelStore(kafka_settings.models_location)
    with closing(KafkaAdminClient(bootstrap_servers=kafka_settings.kafka)) as admin:
        configs = {"cleanup.policy": "compact,delete", "retention.ms": "-1"}
        admin.create_topics({topic: {"num_partitions": 1, "replication_factor": 1, "configs": configs}})
        with open_bus(kafka_settings) as bus:
            rig = Rig(kafka_settings, bus)
            rig.send(SPEECHES)
            admin.delete_records({TopicPartition(topic, 0): 7})
            with rig.stack:
                rig.start()
                until(lambda: rig.wait(5) or store.last_training())
    assert "records before offset 7 are gone" in store.last_training().reason
    assert not store.versions()


def test_a_topic_made_anew_is_refused_until_it_is_whole_again(trained, tmp_path):
    with open_bus(trained.settings.model_copy(update={"data_dir": tmp_path / "other"})) as trained.bus, trained.stack:
        trained.send(NEW)
        assert trained.start() == 1
        assert "was replaced or cut short" in trained.store.last_training().reason
        trained.send(SPEECHES)
        assert trained.wait(5) == 2


def test_a_restored_topic_is_shorter_but_whole_so_a_deletion_is_no_lost_history(rig, tmp_path):
    rig.send([*SPEECHES, *SPEECHES])
    assert rig.start() == 1
    with open_bus(rig.settings.model_copy(update={"data_dir": tmp_path / "restored"})) as rig.bus, rig.stack:
        rig.send(SPEECHES)
        assert rig.start() == 1
        rig.bus.publish([Outgoing(rig.bus.topics.interventions, SPEECHES[1].id, None)])
        assert rig.start() == 2


def test_it_exports_how_routings_compare_with_later_debates(trained):
    documents = parliament.documents(4)
    routed = Router(trained.store.load()).route(documents)
    trained.bus.publish(Outgoing(trained.bus.topics.routings, each.document.id, each.routing) for each in routed)
    trained.wait(30)
    assert trained.metric("live_linked_share") == 0

    notified = list(routed[0].notifications)
    trained.send(
        NEW[1].model_copy(update={"id": mp_id, "mp_id": mp_id, "debate_id": documents[0].id})
        for mp_id in (notified[0], "newcomer")
    )
    trained.wait(30)
    figures = [trained.metric(f"live_{name}") for name in ("precision", "recall", "linked_share")]
    assert figures == [1 / len(notified), 1 / 2, 1 / 4]
    assert trained.store.trainer_state().live.linked == 1


def test_health_holds_through_a_long_fit_but_not_a_stuck_one(rig):
    answers = []

    def slow():
        for seconds in (1800, 3600):
            rig.now += seconds
            answers.append(rig.service.answer("/healthz").status)

    rig.send(SPEECHES[:6])
    rig.during_fit = slow
    rig.start()
    assert answers == [200, 503]


def test_a_stream_that_never_pauses_is_learnt_in_the_end():
    schedule = Schedule(wait=300, quiet=5, count=10)
    for now in range(9 + PATIENCE_SECONDS):
        schedule.note(now, 1)
        assert not schedule.is_due(now)
    assert schedule.is_due(9 + PATIENCE_SECONDS)
