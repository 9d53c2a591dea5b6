import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.errors import BusError
from streamfilter.ingest import Report
from streamfilter.ingest.publisher import PublishCounts, Publisher
from streamfilter.ingest.revisions import order_of
from tests.ingest.files import commons_day, reasons, speeches

A = commons_day("a", (1, "Cod"), (2, "Hake"), (3, "Withdrawn"))
B = commons_day("b", (1, "Cod"), (2, "Haddock"))
OTHER_DAY = commons_day("a", (1, "Roads"), day="2024-03-06")


def texts_on(bus):
    with bus.reader(bus.topics.interventions) as reader:
        latest = {message.key: message.value for message in reader.drain()}
    return sorted(json.loads(value)["text"] for value in latest.values() if value)


def publish(bus, *files, erased=()):
    found, report = speeches(*files)
    return Publisher(bus).interventions(found, report, erased), report


def test_revisions_sort_as_people_number_them():
    ordered = [None, "a+ff", "b+00", "z", "aa"], ["2.9", "2.10", "3.0", "3.0 2023-03-22", "3.0 2023-11-01", "4.1"]
    assert all(order_of(a) < order_of(b) for revisions in ordered for a, b in pairwise(revisions))


@given(st.permutations([A, B, OTHER_DAY, commons_day("c", (1, "Leftover"), latest="no")]))
def test_the_newest_version_wins_in_any_order(files):
    found, report = speeches(*files)
    assert sorted(speech.text for speech in found) == ["Cod", "Haddock", "Roads"]
    assert report.skipped == 2


def test_half_a_correction_replaces_nothing():
    found, report = speeches(A, (B[0], B[1][:-40]))
    assert (len(found), report.refused) == (3, 1)


def test_a_correction_replaces_the_sitting_on_the_bus_and_an_older_one_does_not(bus):
    assert publish(bus, A, OTHER_DAY)[0] == PublishCounts(published=4)
    assert publish(bus, A)[0] == PublishCounts(unchanged=3)
    assert publish(bus, B)[0] == PublishCounts(published=2, deleted=1)
    outcome, report = publish(bus, A)
    assert outcome == PublishCounts()
    assert "superseded by revision b" in reasons(report)
    assert texts_on(bus) == ["Cod", "Haddock", "Roads"]


def test_of_two_with_one_revision_the_later_wins_even_through_json_lines(embedded):
    publish(embedded, A)
    converted = b"\n".join(speech.dump() for speech in speeches(commons_day("a", (1, "Cod")))[0])
    publish(embedded, ("x", converted))
    assert texts_on(embedded) == ["Cod"]


def test_a_sitting_may_arrive_a_speech_at_a_time(embedded):
    publisher = Publisher(embedded)
    for speech in speeches(A)[0]:
        publisher.interventions([speech], Report(), ())
    publish(embedded, ("x", json.dumps({"id": "extra", "mp_id": "m", "text": "Extra", "sitting": speech.sitting})))
    assert texts_on(embedded) == ["Cod", "Extra", "Hake", "Withdrawn"]


def test_a_long_lived_publisher_sees_what_others_wrote(embedded):
    server = Publisher(embedded)
    server.interventions(speeches(A)[0], Report(), ())
    publish(embedded, B)
    assert server.interventions(speeches(A)[0], Report(), ()) == PublishCounts()


def test_publishing_again_finishes_an_interrupted_correction(embedded, monkeypatch):
    publish(embedded, A)
    store = embedded.publish

    def failing(messages):
        store(messages[:1])
        raise BusError("gone")

    with monkeypatch.context() as patch:
        patch.setattr(embedded, "publish", failing)
        with pytest.raises(BusError):
            publish(embedded, B)
    assert publish(embedded, B)[0] == PublishCounts(published=1, unchanged=1, deleted=1)
    assert texts_on(embedded) == ["Cod", "Haddock"]


def test_an_erased_members_speeches_are_left_out(embedded):
    _, report = publish(embedded, A, erased={"person/2"})
    assert texts_on(embedded) == ["Cod", "Withdrawn"]
    assert "person/2" not in reasons(report)
    assert report.skipped == 1


@pytest.mark.parametrize(("slow", "quick"), [(A, B), (B, A)], ids=["older ends last", "newer ends last"])
def test_of_two_revisions_published_at_once_the_newer_stays(bus, slow, quick):
    def interrupted():
        yield from speeches(slow)[0]
        publish(bus, quick)

    Publisher(bus).interventions(interrupted(), Report(), ())
    with bus.reader(bus.topics.interventions) as reader:
        held = {message.key: message.value for message in reader.drain()}
    assert sorted(filter(None, held.values())) == sorted(speech.dump() for speech in speeches(B)[0])
