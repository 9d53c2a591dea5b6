"""The short campaign, on one broker and invented texts, and proof that the checker can fail."""

import os
from types import SimpleNamespace

import pytest

from tests import postgres
from tests.campaign import faults, workload
from tests.campaign.campaign import Plan, run
from tests.campaign.checker import check


@pytest.fixture(scope="module")
def texts():
    if not postgres.programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server programs are not installed")
    return workload.invented()


@pytest.mark.kafka
@pytest.mark.timeout(600)
def test_two_filters_lose_and_repeat_nothing_through_every_kind_of_fault(java, texts, tmp_path):
    quick = [fault for fault in faults.EACH_KIND if fault is not faults.stalling_document]  # see test_isolation.py
    result = run(Plan(quick, 2000, filters=2, brokers=1, session_timeout=5), texts, tmp_path)
    assert result.violations == {}
    assert (result.dead_letters, result.models) == (10, 2)
    assert result.backfill >= 200
    assert result.notifications > result.documents >= 2000


@pytest.mark.kafka
def test_without_transactions_the_checker_finds_repeats(kafka_broker, texts, tmp_path):
    result = run(Plan([faults.kill], 100, filters=1, brokers=kafka_broker, transactions=False), texts, tmp_path)
    assert "document repeated" in result.violations


SOUND = {
    "routings": {"good": [("v1", ["ann"])]},
    "notifications": {"good": [("ann", "v1", "n1")]},
    "dead_letters": {"bad": 1},
    "inbox": [("ann", "good", ["n1"], True)],
}


@pytest.mark.parametrize(
    ("change", "violation"),
    [
        ({"dead_letters": {}}, "document lost"),
        ({"dead_letters": {"bad": 2}}, "document repeated"),
        ({"dead_letters": {"bad": 1, "good": 1}}, "good document dead-lettered"),
        ({"dead_letters": {"bad": 1, "other": 1}}, "never sent"),
        ({"routings": SOUND["routings"] | {"bad": [("v1", [])]}}, "poison routed"),
        ({"routings": {"good": [("v1", [])]}}, "not what the model gives"),
        ({"notifications": {}}, "notification lost"),
        ({"notifications": {"good": [("ann", "v1", "n1")] * 2}}, "notification repeated"),
        ({"notifications": {"good": [("ann", "v2", "n1")]}}, "scored by two models"),
        ({"inbox": []}, "missing from the inbox"),
        ({"inbox": SOUND["inbox"] * 2}, "repeated in the inbox"),
        ({"inbox": [("ann", "good", ["n1"], False)]}, "news taken for a backfill"),
        ({"inbox": [("ann", "backfill-1", ["n1"], True)]}, "backfill taken for news"),
    ],
)
def test_the_checker_names_each_violation(change, violation):
    def judge(state):
        return check({"good": (0, 0), "bad": (0, None)}, SimpleNamespace(**state), state["inbox"], lambda *_: ["ann"])

    assert judge(SOUND) == {}
    assert violation in judge(SOUND | change)
