import json

from streamfilter.bus import Outgoing
from streamfilter.events import Feedback, Intervention, Preferences, RosterEntry, Routing
from streamfilter.members import Directory, member_message
from streamfilter.ops.erasure import bar, find, scrub

IDS = ("gone", "gone-2")


def state(bus, topic):
    with bus.reader(topic) as reader:
        latest = {message.key: message.value for message in reader.drain()}
    return {key: value for key, value in latest.items() if value is not None}


def routing(bus, document_id, *notified, title="First"):
    scores = dict.fromkeys(notified, (0.5, 0.2))
    fields = {"fingerprint": "f", "model_version": "v", "scores": scores, "notified": notified, "authors": notified}
    return Outgoing(bus.topics.routings, document_id, Routing(document_id=document_id, title=title, **fields).dump())


def test_only_the_barred_ids_stay_on_the_members_topic(bus, bus_settings):
    records = [
        RosterEntry(id="gone", name="Member for Ash", aliases=["gone-2"], interests=["rail"]),
        RosterEntry(id="gone-2", name="Member for Ash"),
        Preferences(mp_id="gone-2", interests=["rail"]),
        Preferences(mp_id="stays"),
    ]
    bus.publish(member_message(bus.topics.members, record) for record in records)
    for mp_id in reversed(IDS):
        assert find(bus_settings, bus, Directory.read(bus), mp_id) == IDS
        bar(bus, IDS)
    left = state(bus, bus.topics.members)
    assert set(left) == {"roster/gone", "preferences/stays"}
    assert RosterEntry.parse(left["roster/gone"]) == RosterEntry(id="gone", aliases=["gone-2"], erased=True)


def test_speeches_marks_and_mentions_go_and_the_rest_stays(bus):
    topics = bus.topics
    spoken = [("s1", "gone"), ("s2", "gone-2"), ("s3", "stays"), ("corrected", "gone"), ("corrected", "stays")]
    marks = [Feedback(mp_id=mp_id, document_id="d1", relevant=True) for mp_id in ("gone-2", "stays")]
    untouched = routing(bus, "d2", "stays", title="gone")
    bus.publish(
        [
            *(
                Outgoing(topics.interventions, key, Intervention(id=key, mp_id=m, text="gone").dump())
                for key, m in spoken
            ),
            Outgoing(topics.interventions, "invalid", b'{"mp_id": " gone "}'),
            Outgoing(topics.interventions, "junk", b"[1"),
            *(Outgoing(topics.feedback, mark.key, mark.dump()) for mark in marks),
            routing(bus, "d1", "gone", "stays"),
            untouched,
        ]
    )
    assert scrub(bus, IDS) == {"interventions": 3, "feedback": 1, "authored": 0, "routings": 1}
    assert set(state(bus, topics.interventions)) == {"s3", "corrected", "junk"}
    assert set(state(bus, topics.feedback)) == {marks[1].key}
    routings = state(bus, topics.routings)
    assert routings["d2"] == untouched.value
    rewritten = json.loads(routings["d1"])
    assert rewritten.pop("routed_at") > 0
    assert rewritten == json.loads(routing(bus, "d1", "stays").value)
    assert set(scrub(bus, IDS).values()) == {0}


def test_a_routing_that_a_filter_writes_meanwhile_is_not_lost(bus):
    class Racing:
        def __init__(self):
            self.topics, self.reader = bus.topics, bus.reader
            self.newer = [routing(bus, "d1", "stays", title="Amended"), routing(bus, "d2", "gone")]

        def publish(self, messages):
            bus.publish([*self.newer, *messages])
            self.newer = []

    bus.publish([routing(bus, "d1", "gone")])
    scrub(Racing(), IDS)
    routings = {key: Routing.parse(value) for key, value in state(bus, bus.topics.routings).items()}
    assert (routings["d1"].title, routings["d1"].notified, routings["d2"].notified) == ("Amended", ("stays",), ())
