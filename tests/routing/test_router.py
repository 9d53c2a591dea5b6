import datetime as dt
import hashlib
import tracemalloc
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.events import DatedRole, Document, Notification, Preferences, RosterEntry, Routing
from streamfilter.members import Directory
from streamfilter.routing import Router, dialled, reaches
from tests.routing.keywords import SCORES, Keywords, bill, keyword_model

TODAY = dt.date(2025, 6, 1)
MODEL = keyword_model()


def router(*records, model=MODEL):
    return Router(model, Directory(records), TODAY)


def sent(*records, **fields):
    (routed,) = router(*records).route([Document(id="d", **fields)])
    return {event.subject: event.data for event in routed.records()}


def wishing(**choices):
    return Preferences(mp_id="coast", **choices)


def newcomer(*interests):
    return RosterEntry(id="new", interests=interests)


class TestTheModel:
    def test_members_past_their_threshold_are_notified_best_first(self):
        found = sent(title="Ferries, harbours and Libraries")
        assert [(d.mp_id, d.score, d.threshold, d.cause) for d in found.values()] == [
            ("town-old", 0.6, 0.2, "model"),
            ("town", 0.5, 0.2, "model"),
            ("coast", 0.25, 0.2, "model"),
        ]
        assert found["town-old"].terms == ("Libraries",)

    def test_no_known_term_notifies_nobody_even_with_a_threshold_of_zero(self):
        eager = replace(MODEL, rule=replace(MODEL.rule, values=np.zeros(4, np.float32)))
        (routed,) = router(wishing(volume=3), model=eager).route([Document(id="d", title="Zeppelins")])
        assert routed.notifications == Routing.parse(routed.routing).scores == {}

    def test_a_rule_may_give_each_document_its_own_thresholds(self):
        @dataclass(frozen=True)
        class BestOnly:
            def thresholds(self, scores):
                return np.where(scores == scores.max(axis=1, keepdims=True), scores, np.inf)

        documents = [Document(id=title, title=title) for title in ("ferries", "harbours")]
        routed = router(wishing(volume=3), model=replace(MODEL, rule=BestOnly())).route(documents)
        assert [list(one.notifications) for one in routed] == [["town"], ["coast"]]

    @pytest.mark.parametrize(
        ("volume", "threshold", "words"),
        [
            (-3, 0.5059, {"fishing"}),
            (-1, 0.2857, {"fishing"}),
            (0, 0.2, {"fishing", "harbours"}),
            (1, 0.1351, {"fishing", "harbours", "ferries"}),
            (3, 0.0575, {"fishing", "harbours", "ferries", "tides"}),
        ],
    )
    def test_the_dial_moves_the_threshold_in_odds(self, volume, threshold, words):
        found = {word: sent(wishing(volume=volume), title=word).get("coast") for word in SCORES["coast"]}
        assert {word for word, data in found.items() if data} == words
        assert found["fishing"].threshold == threshold

    @given(st.floats(0, 1, width=32), st.integers(-3, 3), st.sampled_from([-1e-4, -6e-5, -4e-5, 0, 1e-4]))
    def test_the_published_numbers_decide_right_at_the_threshold(self, threshold, volume, offset):
        published = max(round(threshold, 4), 1e-4)
        score = min(max(dialled(published, volume) + offset, 0), 1)
        scorer = Keywords(np.full_like(MODEL.scorer.weights, score))
        model = replace(MODEL, scorer=scorer, rule=replace(MODEL.rule, values=np.full(4, threshold, np.float32)))
        notified = router(wishing(volume=volume), model=model).why({"id": "d", "title": "tides"}, "coast").notified
        assert notified == (offset > -5e-5)

    def test_authors_are_left_out_under_any_of_their_ids(self):
        assert set(sent(title="housing", authors=["town", "nobody"])) == {"town-old"}
        assert not sent(RosterEntry(id="town", aliases=["t2", "town-old"]), title="housing", authors=["t2"])

    def test_only_for_narrows_the_recipients(self):
        assert set(sent(newcomer("housing"), title="housing fishing", only_for=["town", "moor"])) == {"town"}
        assert not sent(title="housing", only_for=[])


class TestTheRoster:
    def test_a_dormant_member_needs_to_be_listed(self):
        assert set(sent(title="fishing")) == {"coast"}
        assert set(sent(RosterEntry(id="moor"), title="fishing")) == {"coast", "moor"}

    def test_a_dormant_member_still_gets_what_the_office_asks_for(self):
        assert sent(Preferences(mp_id="moor", interests=["sheep"]), title="sheep")["moor"].cause == "interest"

    @pytest.mark.parametrize("entry", [RosterEntry(id="other"), RosterEntry(id="moor", erased=True)])
    def test_a_partial_roster_leaves_the_others_alone(self, entry):
        assert sent(entry, title="fishing housing") == sent(title="fishing housing")

    @pytest.mark.parametrize(
        ("fields", "served"),
        [
            ({"end": "2025-06-01"}, True),
            ({"end": "2025-05-31"}, False),
            ({"start": "2025-06-01"}, True),
            ({"start": "2025-06-02"}, False),
            ({"erased": True}, False),
            ({"roles": [DatedRole(role="guest")]}, False),
            ({"roles": [DatedRole(role="guest"), DatedRole(role="member", start="2025-01-01")]}, True),
        ],
    )
    def test_only_those_who_sit_today_get_anything(self, fields, served):
        records = RosterEntry(id="coast", interests=["fishing"], **fields), wishing(always_words=["fishing"])
        (routed,) = router(*records).route([Document(id="d", title="fishing", date="2019-01-01")])
        assert ("coast" in routed.notifications) == (b"coast" in routed.routing) == served

    def test_a_person_with_two_ids_gets_one_notification_with_the_better_score(self):
        person = RosterEntry(id="borough", aliases=["town", "town-old"])
        assert {m: d.score for m, d in sent(person, title="housing").items()} == {"borough": 0.7}
        assert {m: d.score for m, d in sent(person, title="libraries").items()} == {"borough": 0.6}

    def test_with_everyone_gone_documents_are_still_routed(self):
        assert not sent(*(RosterEntry(id=mp_id, erased=True) for mp_id in SCORES), title="fishing")

    def test_a_router_is_rebuilt_only_when_something_changed(self):
        directory = Directory()
        first = Router(MODEL, directory, TODAY)
        assert first.refreshed(MODEL, directory, TODAY) is first
        assert first.refreshed(MODEL, directory, TODAY + dt.timedelta(1)).today != TODAY
        directory.put(newcomer("airships"))
        documents = [Document(id="d", title="Airships")]
        assert not first.route(documents)[0].notifications
        assert list(first.refreshed(MODEL, directory, TODAY).route(documents)[0].notifications) == ["new"]


class TestInterests:
    def test_a_member_without_a_model_is_served_on_words_that_it_never_saw(self):
        data = sent(newcomer("Rural broadband"), title="BROADBAND in rural areas")["new"]
        assert (data.cause, data.terms, data.score, data.threshold) == ("interest", ("Rural broadband",), 0.4286, 0.2)

    @pytest.mark.parametrize(
        ("interest", "fields", "served"),
        [
            ("rural broadband", {"title": "Rural schools"}, False),
            ("fishing policy", {"title": "Housing policy"}, False),
            ("fishing policy", {"title": "Fishing"}, True),
            ("schools, vineyards; cycling", {"title": "A vineyard"}, True),
            ("health", {"title": "Question 12", "tags": ["body:Health Committee"]}, True),
            ("body", {"title": "Question 12", "tags": ["body:Health Committee"]}, False),
            ("vineyards", {"text": "To ask what help vineyards will get."}, True),
            ("vineyards", {"text": bill("vineyards")}, False),
            ("vineyards", {"text": bill(*["vineyards"] * 12)}, False),
            ("rural broadband", {"text": bill("rural " * 20, "broadband " * 20)}, False),
            ("vineyards", {"title": "Vineyards Bill", "authors": ["new"]}, False),
        ],
    )
    def test_a_document_must_be_about_the_interest(self, interest, fields, served):
        assert ("new" in sent(newcomer(interest), **fields)) == served

    def test_a_word_of_every_debate_needs_the_title_or_more_than_one_mention(self):
        office = newcomer("policy")
        assert not sent(office, text="To ask what the policy is on vineyards.")
        assert sent(office, text="To ask what the policy is, and when the policy will change.")
        assert sent(office, title="Policy")

    def test_one_stray_word_in_a_bill_is_not_enough_at_any_volume(self):
        assert not sent(Preferences(mp_id="new", interests=["vineyards"], volume=3), text=bill("vineyards"))

    def test_one_chapter_of_a_bill_is_enough_and_is_quoted(self):
        chapter = "Each vineyard shall keep a register of what it grows and sells, and send a yearly return. " * 10
        data = sent(newcomer("vineyards"), text=bill("vineyards", chapter))["new"]
        assert data.passage.startswith("Each vineyard shall keep")

    def test_each_language_of_a_bilingual_parliament_reads_the_interest(self):
        bilingual = router(newcomer("ganaderos"), model=keyword_model(("en", "es")))
        (routed,) = bilingual.route([Document(id="d", title="El sector ganadero", language="es")])
        assert list(routed.notifications) == ["new"]

    def test_phrases_that_cannot_match_are_reported(self):
        assert router(wishing(interests=["of the", "EU"], mute_words=["?"])).unusable("coast") == ["of the", "?"]


class TestRules:
    def test_one_mention_of_an_always_phrase_sends_a_bill(self):
        data = sent(wishing(always_words=["Port Ásh"], volume=-3), text=bill("Dredging at PORT ASH"))["coast"]
        assert (data.cause, data.terms, data.score, data.threshold) == ("rule", ("Port Ásh",), 1, 0)
        assert "Dredging at PORT ASH" in data.passage

    @pytest.mark.parametrize(
        "fields",
        [{"text": "ash port"}, {"text": "port road ash"}, {"title": "port", "text": "ash"}, {"text": "portash"}],
    )
    def test_an_always_phrase_needs_its_words_together_and_in_order(self, fields):
        assert not sent(wishing(always_words=["Port Ash"]), **fields)

    @pytest.mark.parametrize("rule", ["body:Health Committee", "BODY: health  committee", "Health Committee"])
    def test_tags_match_however_they_are_typed(self, rule):
        tags = ["body:Health Committee"]
        assert sent(wishing(always_tags=[rule]), title="Minutes", tags=tags)["coast"].cause == "rule"
        assert not sent(wishing(mute_tags=[rule]), title="fishing", tags=tags)
        assert sent(wishing(mute_tags=[rule]), title="fishing", tags=["body:Health"])

    def test_a_mute_stops_the_model_and_interests_for_that_office_alone(self):
        muting = wishing(mute_words=["quota"], interests=["fishing"])
        assert set(sent(muting, title="Fishing quotas and housing")) == {"town", "town-old"}
        assert not sent(muting, title="Fishing", text="On the quota.")

    def test_a_passing_mention_does_not_mute_a_bill(self):
        assert sent(wishing(mute_words=["quota"]), title="Fishing Bill", text=bill("quota"))
        assert not sent(wishing(mute_words=["quota"]), title="Fishing Bill", text=bill(*["quota"] * 100))

    def test_always_beats_mute_and_authorship(self):
        choices = wishing(always_words=["cod"], mute_words=["quota"])
        assert sent(choices, title="The cod quota", authors=["coast"])["coast"].cause == "rule"


class TestOutput:
    def test_the_id_is_fixed_by_the_document_and_the_member(self):
        def event(model=MODEL, **fields):
            return router(model=model).route([Document(**{"id": "d", "title": "fishing"} | fields)])[0].records()[0]

        fingerprint = hashlib.sha256(b"fishing\nab").hexdigest()[:32]
        same = hashlib.sha256(f"d\n{fingerprint}\ncoast".encode()).hexdigest()[:32]
        assert event(text="a b").id == same
        assert event(replace(MODEL, version="v2"), text=" a\n\nb", url="https://x.example", tags=["t"]).id == same
        assert same not in {event(text="a c").id, event(text="a b", id="e").id}

    def test_a_routing_holds_the_start_of_the_text_and_the_near_misses(self):
        (routed,) = router().route([Document(id="d", title="ferries", text="x" + "é" * 5000)])
        routing = Routing.parse(routed.routing)
        assert routing.text == "x" + "é" * 1023
        assert (routing.scores, routing.notified) == ({"coast": (0.15, 0.2), "town": (0.5, 0.2)}, ("town",))

    def test_no_documents(self):
        assert router(newcomer("x")).route([]) == []


@pytest.mark.parametrize(
    ("records", "fields", "mp_id", "verdict", "says"),
    [
        ([], {"title": "fishing"}, "coast", "model", "Sent"),
        ([newcomer("cod")], {"title": "cod"}, "new", "interest", "“cod”"),
        ([wishing(always_words=["cod"])], {"title": "cod"}, "coast", "rule", "“cod”"),
        ([], {"title": "fishing"}, "stranger", "unknown-member", "no speeches"),
        ([RosterEntry(id="c", aliases=["coast"], end="2020-01-31")], {"title": "x"}, "coast", "absent", "2020-01-31"),
        ([], {"title": "fishing", "only_for": ["town"]}, "coast", "not-addressed", "other members"),
        ([], {"title": "fishing", "authors": ["coast"]}, "coast", "author", "authors"),
        ([wishing(mute_words=["cod"])], {"title": "cod fishing"}, "coast", "muted", "“cod”"),
        ([], {"title": "sheep"}, "moor", "dormant", "roster"),
        ([newcomer("cod")], {"title": "sheep"}, "new", "no-model", "declared interest"),
        ([], {"title": "zeppelins"}, "coast", "no-known-term", "none of its words"),
        ([], {"title": "ferries"}, "coast", "below-threshold", "volume +1"),
        ([], {"title": "housing"}, "coast", "below-threshold", "No volume"),
        ([newcomer("cod")], {"text": bill("cod", pages=1)}, "new", "below-threshold", "volume +2"),
    ],
)
def test_why_names_what_decided(records, fields, mp_id, verdict, says):
    why = router(*records).why(Document(id="d", **fields), mp_id)
    assert (why.verdict, why.notified) == (verdict, verdict in ("model", "interest", "rule"))
    assert says in why.message


IDS = st.sampled_from([*SCORES, "new"])
WORDS = st.sampled_from(
    ["fishing", "harbours", "ferries", "tides", "housing", "sheep", "cod", "the", '«é"\\', "policy"]
)
TEXT = st.lists(WORDS, min_size=1, max_size=12).map(" ".join)
PHRASES = st.lists(st.lists(WORDS, min_size=1, max_size=2).map(" ".join), max_size=2)
DOCUMENTS = st.lists(
    st.builds(
        Document,
        id=st.sampled_from("abc"),
        title=TEXT,
        text=st.none() | TEXT,
        date=st.none() | st.dates(),
        tags=PHRASES,
        authors=st.lists(IDS, max_size=1),
    ),
    min_size=1,
    max_size=4,
)
OFFICES = st.lists(
    st.builds(
        Preferences,
        mp_id=IDS,
        volume=st.integers(-3, 3),
        **dict.fromkeys(("interests", "always_words", "always_tags", "mute_words", "mute_tags"), PHRASES),
    ),
    max_size=4,
    unique_by=lambda chosen: chosen.mp_id,
)


@given(DOCUMENTS, OFFICES)
def test_the_json_is_exactly_that_of_the_records_whatever_the_batch(documents, offices):
    shared = router(*offices)
    for routed, document in zip(shared.route(documents), documents, strict=True):
        (alone,) = shared.route([document])
        assert (alone.notifications, alone.routing) == (routed.notifications, routed.routing)
        assert Routing.parse(routed.routing).dump() == routed.routing
        assert all(Notification.parse(event).dump() == event for event in routed.notifications.values())


@given(DOCUMENTS, OFFICES.filter(bool), st.integers(-3, 3))
def test_routings_foretell_any_volume_and_no_office_affects_another(documents, offices, volume):
    own = offices[0]
    turned = own.model_copy(update={"volume": volume})
    results = (router(*records).route(documents) for records in (offices, [own], [turned]))
    for among_all, alone, after in zip(*results, strict=True):
        assert among_all.notifications.get(own.mp_id) == alone.notifications.get(own.mp_id)
        pair = Routing.parse(among_all.routing).scores.get(own.mp_id)
        assert bool(pair and reaches(*pair, volume)) == (own.mp_id in after.notifications)


@given(st.lists(st.sampled_from(["Ferries", "Libraries and harbours", "Nothing"]), max_size=25), st.integers(1, 4))
def test_a_backlog_comes_out_in_order_and_as_its_documents_would_alone(texts, size):
    documents, one = [Document(id=str(number), text=text) for number, text in enumerate(texts)], router()
    alone = [routed for document in documents for routed in one.route([document])]
    with mock.patch("streamfilter.routing.router._BATCH_DOCUMENTS", size):
        together = list(one.stream(iter(documents)))
    assert [(r.notifications, r.routing) for r in together] == [(r.notifications, r.routing) for r in alone]


def test_results_hold_little_more_memory_than_their_bytes():
    documents, one = [Document(id=str(number), title="Ferries and harbours") for number in range(200)], router()
    one.route(documents)
    tracemalloc.start()
    kept = [value for routed in one.route(documents) for value in (routed.routing, *routed.notifications.values())]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 3 * sum(map(len, kept))
