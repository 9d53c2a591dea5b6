import datetime as dt

import pytest

from streamfilter.bus import Message
from streamfilter.events import Intervention, Routing
from trainer.corpus import Debate
from trainer.service.linking import DebateIndex, identifiers
from trainer.service.live import LiveMeasure

DAY = dt.date(2025, 3, 3)


def debate(id, title=None, days=2, tags=(), speakers=("a",)):
    speeches = tuple(Intervention(id=f"{id}.{mp_id}", mp_id=mp_id, text="Hear, hear.") for mp_id in speakers)
    return Debate(id, DAY + dt.timedelta(days), title, tags, speeches)


DEBATES = [
    debate("bill-7", "Harbours Bill"),
    debate("bill-7", "Harbours Bill", days=300),
    debate("9-25/PNL-000012", "Motion on bus fares"),
    debate("9-25/PNL-000013", "Motion on bus fares"),
    debate("d1", "Rural clinics (HC 1204)"),
    debate("d2", "Second reading", tags=("ref: 77",)),
    debate("d3", "Protección del litoral"),
    debate("d4", "Cost of Act 39/2006 to care homes"),
    debate("d5", "Estimates 2025-26, laid on 2025-03-01"),
    debate("d6", "School meals", days=-1),
    debate("d7", "Flood defences", days=181),
    debate("d8", "Fishing quotas", days=30),
    debate("d9", "Fishing quotas", days=9),
    *(debate(f"adjournment-{days}", "Adjournment", days) for days in range(0, 14, 2)),
]


@pytest.mark.parametrize(
    ("id", "title", "tags", "days", "expected"),
    [
        ("bill-7", "Another name", (), 0, ["bill-7", "bill-7"]),
        ("x", "9-25/pnl-12: cheaper travel", (), 0, ["9-25/PNL-000012"]),
        ("hc-1204", "Report on clinics", (), 0, ["d1"]),
        ("x", "HC 1204: rural clinics", (), 0, ["d1"]),
        ("x", "Tenancies Bill", ("Reference:77",), 0, ["d2"]),
        ("x", "PROTECCION  DEL LITORAL.", (), 0, ["d3"]),
        ("x", "Fishing quotas", (), 0, ["d9"]),
        ("x", "Adjournment", (), 4, ["adjournment-4"]),
        pytest.param("x", "Adjournment", (), 3, [], id="a heading on another day"),
        pytest.param("x", "Motion on bus fares", (), 0, [], id="two could be meant"),
        pytest.param("x", "Carers under Act 39/2006", (), 0, [], id="the same law cited"),
        pytest.param("2025-03-01", "Order paper 2025-26", (), 0, [], id="dates are no references"),
        pytest.param("x", "School meals", (), 0, [], id="debated before"),
        pytest.param("x", "Flood defences", (), 0, [], id="debated long after"),
        pytest.param("x", None, (), 0, [], id="no title"),
    ],
)
def test_a_document_is_linked_only_where_one_debate_is_meant(id, title, tags, days, expected):
    found = DebateIndex(DEBATES).find(identifiers(id, title, tags), DAY + dt.timedelta(days))
    assert [each.id for each in found] == expected


def routed(routings, id, notified, at=0, authors=(), fingerprint="f"):
    routing = Routing(
        document_id=id, fingerprint=fingerprint, model_version="v1", scores={}, notified=notified, authors=authors
    )
    routings.apply(Message("routings", 0, 0, id, routing.dump(), at))


def measure(routings, debates, window=10):
    return routings.measure(debates, lambda each: (each.date - DAY).days, lambda id: id.removesuffix("-alias"), window)


def test_precision_and_recall_leave_out_authors_and_resolve_aliases():
    routings = LiveMeasure()
    routed(routings, "one", ("a-alias", "x", "y"), authors=("author-alias",))
    routed(routings, "two", ("b",))
    routed(routings, "never debated", ("a",))
    routings.apply(Message("routings", 0, 0, "bad", b"{", 0))
    debates = [debate("one", speakers=("author", "a", "b")), debate("two", days=3, speakers=("b",))]
    live = measure(routings, debates)
    assert (live.precision, live.recall, live.linked_share) == (2 / 4, 2 / 3, 2 / 3)
    assert measure(routings, debates, window=1).precision == 1


def test_a_routing_made_after_the_debate_arrived_proves_nothing():
    routings = LiveMeasure()
    routed(routings, "late", ("a",), at=5)
    assert measure(routings, [debate("late")]).precision is None
    routed(routings, "replayed", ("x",))
    routed(routings, "replayed", ("a",), at=5)
    assert measure(routings, [debate("replayed")]).precision == 0
