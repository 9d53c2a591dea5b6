import csv
import json
import re
import sys
from pathlib import Path
from random import Random

import pytest

from streamfilter.demo import parliament
from streamfilter.errors import SettingsError, TrainingError
from trainer.corpus import Corpus
from trainer.evaluation.protocols import document, make_plan

SPEECHES = parliament.speeches(100)


@pytest.fixture
def evaluate(run_command, write_records):
    def run(*flags, speeches=SPEECHES):
        result = run_command("evaluate", write_records(speeches), "--language", "en", *flags)
        assert result.exit_code == 0, result.output
        return result, json.loads(Path("evaluation/results.json").read_bytes())

    return run


def rows(name):
    with Path("evaluation", name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_methods_side_by_side_in_every_output(evaluate):
    awkward = {"saltmarsh": "=1+1", "ferry-cross": "<b>é</b>"}
    speeches = [speech.model_copy(update={"mp_id": awkward.get(speech.mp_id, speech.mp_id)}) for speech in SPEECHES]
    result, saved = evaluate("--method", "svm", "--method", "rocchio,threshold=rcut", speeches=speeches)
    assert [(one["method"], one["view"]) for one in saved["results"]] == [
        (method, view) for method in ("svm", "rocchio,threshold=rcut") for view in ("title", "opening")
    ]
    page = Path("evaluation/report.html").read_text(encoding="utf-8")
    for one, row in zip(saved["results"], rows("summary.csv"), strict=True):
        f, (low, high) = one["summary"]["micro_f"], one["intervals"]["micro_f"]
        assert low <= f <= high
        assert float(row["micro_f"]) == pytest.approx(f, abs=1e-5)
        assert all(f"{f:.3f} ({low:.3f}, {high:.3f})" in text for text in (result.stdout, page))
    assert {"'=1+1", "<b>é</b>"} <= {row["member"] for row in rows("members.csv")}
    assert "&lt;b&gt;é" in page
    assert [link[:18] for link in re.findall(r'(?:src|href)="([^"]*)"', page)] == ["data:image/svg+xml"] * 6


def test_it_counts_what_train_and_score_would_send(evaluate, run_command, write_records):
    # One member falls silent long before the end: `score` then leaves them out, and so must `evaluate`.
    speeches = [s for s in parliament.speeches(720) if s.mp_id != "saltmarsh" or s.debate_id < "debate-0-0150"]
    _, saved = evaluate("--method", "rocchio", "--protocol", "holdout", speeches=speeches)
    plan = make_plan(Corpus.of(speeches), "holdout")
    ((split,),) = plan.runs
    training = [speech for debate in plan.corpus(split).debates for speech in debate.speeches]
    run_command("train", write_records(training), "--method", "rocchio", "--language", "en")
    tested = {plan.debates[index].id: plan.debates[index] for index in split.test}
    for result in saved["results"]:
        documents = write_records([document(debate, result["view"]) for debate in tested.values()], "documents.jsonl")
        sent = [
            json.loads(line)["data"]
            for line in run_command("score", documents, "--format", "jsonl").stdout.splitlines()
        ]
        for mp_id, figures in result["members"].items():
            spoke = [mp_id in tested[one["document_id"]].speakers for one in sent if one["mp_id"] == mp_id]
            assert (figures["right"], figures["wrong"]) == (spoke.count(True), spoke.count(False))
        assert result["members"]["saltmarsh"]["right"] == 0 < result["summary"]["micro_f"]


def test_a_figure_that_rests_on_names_falls_when_they_are_masked(evaluate):
    """Speakers are dealt at random, and each title names them."""
    random, titled = Random(0), []
    for debate in Corpus.of(SPEECHES).debates:
        seat = random.choice(["Quillon", "Vantry", "Ostrel", "Brindlow"])
        changes = {"mp_id": seat.lower(), "mp_name": f"North {seat}", "title": f"Question from {seat.upper()}"}
        titled += [speech.model_copy(update=changes) for speech in debate.speeches]
    result, saved = evaluate("--method", "knn,neighbours=5", speeches=titled)
    f = {(one["method"], one["view"]): one["summary"]["micro_f"] for one in saved["results"] + saved["comparisons"]}
    for method in ("knn,neighbours=5", "baseline"):
        assert f[method, "title"] > 0.7 > 0.5 > f[method, "title, names masked"]
        assert all(f"{f[method, view]:.3f}" in result.stdout for view in ("title", "title, names masked"))
    assert len(rows("comparisons.csv")) == 3


def test_labelled_documents_are_judged_by_what_score_would_send(evaluate, run_command):
    documents = [
        {"id": each.id, "kind": "bill", "title": each.title, "text": each.text}
        | {"relevant": [*sorted(parliament.interested(each.id))[:1], "saltmarsh", "never-spoke"]}
        for each in parliament.documents(30)
    ] + [{"id": "menu", "kind": "junk", "title": "Zzyzx", "text": "", "relevant": []}]
    Path("labelled.jsonl").write_text("\n".join(map(json.dumps, documents)))
    result, saved = evaluate("--method", "rocchio", "--documents", "labelled.jsonl")
    run_command("train", "speeches.jsonl", "--method", "rocchio", "--language", "en")
    lines = run_command("score", "labelled.jsonl", "--format", "jsonl").stdout.splitlines()
    sent = {(data["document_id"], data["mp_id"]) for data in (json.loads(line)["data"] for line in lines)}
    wanted = {(each["id"], mp_id) for each in documents for mp_id in each["relevant"] if mp_id != "never-spoke"}
    bills, junk = (one["summary"] for one in saved["results"])
    assert (bills["alerts_a_document"], bills["recall"]) == (len(sent) / 30, len(sent & wanted) / len(wanted))
    assert 0 < bills["recall"] < 1
    assert (junk["reach_somebody"], junk["recall"]) == (0, None)
    assert ("baseline", "bill") in {(one["method"], one["view"]) for one in saved["comparisons"]}
    assert all(f"{bills['recall']:.3f}" in text for text in (result.stdout, Path("evaluation/report.html").read_text()))

    with Path("labelled.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(documents[0]))
        table.writeheader()
        table.writerows(each | {"relevant": "; ".join(each["relevant"])} for each in documents)
    assert evaluate("--method", "rocchio", "--documents", "labelled.csv")[1] == saved


def test_the_papers_tables(evaluate):
    result, saved = evaluate("--paper-tables", "--repeats", "2")
    f = {one["method"]: one["summary"]["macro_f"] for one in saved["results"]}
    assert len(f) == 11
    assert all(f["ideal / combined"] >= other for other in f.values())
    assert all(
        f[f"ideal / {kind}"] >= f[f"{rule} / {kind}"] for rule in ("static", "train") for kind in ("none", "smote")
    )
    assert len(saved["correlations"]) == 6
    assert list(saved["regression"]) == ["none", "smote"]
    assert all(title in result.stdout for title in ("Tables 1 and 2", "Table 3", "Regression"))


def test_without_the_reports_extra_everything_else_is_written(evaluate, monkeypatch):
    monkeypatch.delitem(sys.modules, "trainer.evaluation.report", raising=False)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    result, _ = evaluate("--method", "rocchio", "--protocol", "kfold", "--folds", "2")
    assert "needs the 'reports' extra" in result.stderr
    assert {path.name for path in Path("evaluation").iterdir()} == {
        "results.json",
        "summary.csv",
        "members.csv",
        "comparisons.csv",
    }


@pytest.mark.parametrize(
    ("flags", "error", "reason"),
    [
        ("--method svm --method tre", SettingsError, "no method 'tre'"),
        ("--paper-tables --method svm", SettingsError, "one method: paper"),
        ("--paper-tables --method paper,balancing=none", SettingsError, "cannot be overridden"),
        ("--documents speeches.jsonl --protocol kfold", SettingsError, "splits no debates"),
        ("--documents speeches.jsonl", SettingsError, "no document with `relevant`"),
        ("--authored speeches.jsonl", SettingsError, "has `authors`"),
        ("--repeats 3", SettingsError, "live protocol does not use"),
        ("--min-debates 500", TrainingError, "lower --min-debates"),
    ],
)
def test_what_cannot_be_measured_is_refused(evaluate, flags, error, reason):
    with pytest.raises(error, match=reason):
        evaluate(*flags.split())


def test_a_run_that_cannot_start_leaves_no_folder_and_a_file_is_no_output(run_command, write_records, tmp_path):
    few = write_records(parliament.speeches(2))
    with pytest.raises(TrainingError, match="nobody to judge"):
        run_command("evaluate", few)
    assert not (tmp_path / "evaluation").exists()
    assert "is a file" in run_command("evaluate", few, "--output", few.name).stderr
