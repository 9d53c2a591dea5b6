import pytest

from streamfilter.demo import parliament
from streamfilter.errors import SettingsError, TrainingError
from streamfilter.events import RosterEntry
from streamfilter.model.store import ModelStore
from streamfilter.model.store.training import TrainerState, Training
from tests.trainer.gate.test_gate import shuffled

SPEECHES = parliament.speeches(40)


@pytest.fixture
def train(run_command, write_records):
    def run(*flags, speeches=SPEECHES):
        return run_command("train", write_records(speeches), "--models", "models", "--language", "en", *flags)

    return run


def test_it_publishes_a_model_and_touches_nothing_else(train, tmp_path):
    result = train()
    model = ModelStore("models").load()
    assert result.exit_code == 0
    assert f"published {model.version} to models: method auto, language en, 40 debates, 12 members" in result.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"speeches.jsonl", "models"}


def test_the_bundle_records_the_method_and_its_overrides(train):
    train("--method", "rocchio,threshold=rcut", "--beta", "2")
    info = ModelStore("models").load().info
    assert (info["method"], info["choices"]) == ("rocchio", {"learner": "rocchio", "threshold": "rcut", "beta": 2})


def test_a_misspelt_speaker_is_reported_and_a_roster_merges_them(train, write_records):
    slip = next(speech for speech in SPEECHES if speech.mp_id == "saltmarsh")
    speeches = [*SPEECHES, slip.model_copy(update={"id": "slip", "mp_id": "saltmrash", "debate_id": "another"})]
    advice = train("--method", "rocchio", speeches=speeches).stderr
    assert "probable duplicate: saltmrash" in advice
    assert "members export" in advice
    roster = write_records([RosterEntry(id="saltmarsh", aliases=["saltmrash"])], "roster.jsonl")
    assert "probable" not in train("--method", "rocchio", "--roster", roster, speeches=speeches).stderr
    assert "saltmrash" not in ModelStore("models").load().columns


def test_every_row_of_a_person_in_the_roster_counts(train, write_records):
    rows = [RosterEntry(id="seat", aliases=[alias]) for alias in ("saltmarsh", "gullhaven")]
    train("--method", "rocchio", "--roster", write_records(rows, "roster.jsonl"))
    assert {"seat", "saltmarsh", "gullhaven"} & {*ModelStore("models").load().columns} == {"seat"}


def test_one_speech_is_enough(train):
    speech = next(speech for speech in SPEECHES if speech.role == "member")
    assert train(speeches=[speech]).stdout.endswith("1 debate, 1 member\n")


def test_a_bad_line_is_named_and_the_rest_is_learnt(run_command, write_records):
    with write_records(SPEECHES).open("a") as file:
        file.write("{broken\n")
    result = run_command("train", "speeches.jsonl", "--models", "models", "--method", "rocchio")
    assert result.exit_code == 3
    assert str(len(SPEECHES) + 1) in result.stderr.split("refused speeches.jsonl")[1].splitlines()[0]
    assert ModelStore("models").load().info["debates"] == 40


def test_a_pin_that_hides_the_new_model_is_pointed_out(train):
    train("--method", "rocchio")
    pinned = ModelStore("models").pin(ModelStore("models").current())
    assert f"{pinned} is pinned" in train("--method", "knn").stderr


def test_rules_are_printed_for_trees_only(train):
    assert "\nsaltmarsh\n  if " in train("--method", "tree", "--rules").stdout
    with pytest.raises(SettingsError, match="add --method tree"):
        train("--rules")


@pytest.mark.parametrize("method", ["auto", "svm"])
def test_chairs_alone_teach_nothing(train, method):
    with pytest.raises(TrainingError, match="no speech by a member"):
        train("--method", method, speeches=[speech for speech in SPEECHES if speech.role == "chair"])
    assert ModelStore("models").current() is None


def test_a_store_that_a_trainer_maintains_is_gated_unless_forced(train):
    good, store = parliament.speeches(120), ModelStore("models")
    train(speeches=good)
    store.save_trainer_state(TrainerState(training=Training(outcome="published", reason="", at=0)))
    with pytest.raises(TrainingError, match=r"gate refuses this model: .*--force"):
        train(speeches=shuffled(good))
    assert len(store.versions()) == 1
    train(speeches=good)
    assert store.load().info["gate"]["check"] == "trial"
    train("--force", speeches=shuffled(good))
    assert len(store.versions()) == 3


def test_any_other_store_has_no_gate(train):
    train("--method", "rocchio", speeches=parliament.speeches(160))
    assert train("--method", "rocchio").exit_code == 0
    assert ModelStore("models").load().info["debates"] == 40
