"""A router that is renewed after offices change their rules does what a new one would, and prepares only the change."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.events import Document, Preferences
from streamfilter.members import Directory
from streamfilter.routing import Router
from streamfilter.routing.rule_matcher import RuleMatcher
from streamfilter.routing.rule_words import RuleWordReader
from tests.routing.keywords import keyword_model

MODELS = {language: keyword_model((language,)) for language in ("en", "es")}
TEXTS = [
    "Red buses and the U.K. ferries. Agricultural shows",
    "A red bus in Wells, for NGOs. The children",
    "The ferry is not red. UK-wide agriculture and an NGO",
    "Escuelas públicas, la educación y la escuela pública",
    "e\u0301a\u0301rly wells",
]
DOCUMENTS = [Document(id=text, title=text[:9], text=text, tags=["body:Ferries"]) for text in TEXTS]
RULES = [
    *("bus", "red bus", '"red buses"', "UK", "NGO", "Wells", "well", "child", "agri*", "agricultura*", "e\u0301a*"),
    *("ferry NOT bus", "(UK OR NGOs) AND red", "the", "escuela", "educacion", "escuelas publicas"),
]
ENTRIES = st.lists(st.sampled_from(RULES), max_size=2)
CHOICES = st.builds(
    Preferences,
    mp_id=st.sampled_from(["coast", "one", "two"]),
    interests=ENTRIES,
    always_words=ENTRIES,
    mute_words=ENTRIES,
    always_tags=st.lists(st.just("Ferries"), max_size=1),
)


def results(router):
    return [one.notifications for one in router.route(DOCUMENTS)], router.audience.rules.unusable


@pytest.mark.parametrize("language", MODELS)
@settings(max_examples=40)
@given(st.lists(st.tuples(CHOICES, st.booleans()), min_size=2, max_size=8))
def test_any_changes_give_what_a_new_router_gives_and_leave_the_old_one_alone(language, changes):
    model, directory = MODELS[language], Directory()
    router, used = Router(model, directory), []
    for choices, routes in changes:
        directory.put(choices)
        router = router.refreshed(model, directory, router.today)
        if routes:
            used.append((router, results(router)))
            assert used[-1][1] == results(Router(model, directory))
    assert [results(old) for old, _ in used] == [then for _, then in used]


def test_only_the_new_rule_is_prepared_and_only_its_words_are_learnt_again(monkeypatch):
    model = MODELS["en"]
    directory = Directory(Preferences(mp_id=f"office {n}", always_words=[f"word{n}"]) for n in range(50))
    router = Router(model, directory)
    router.route(DOCUMENTS)
    sought, learnt, seek, learn = [], [], RuleMatcher._sought, RuleWordReader._learn
    monkeypatch.setattr(RuleMatcher, "_sought", lambda own, *given: sought.append(given) or seek(own, *given))
    monkeypatch.setattr(RuleWordReader, "_learn", lambda own, *given: learnt.append(given[0]) or learn(own, *given))
    directory.put(Preferences(mp_id="office 1", always_words=["word1", "child"]))
    routed = router.refreshed(model, directory, router.today).route(DOCUMENTS)
    assert ["office 1" in one.notifications for one in routed] == [False, True, False, False, False]
    assert (len(sought), set(learnt)) == (1, {"children", "UK"})  # dotted acronyms are always learnt again


def test_rules_that_nobody_wants_do_not_pile_up():
    router = Router(model := MODELS["en"], directory := Directory())
    for number in range(20):
        directory.put(Preferences(mp_id="one", always_words=[f"word{number}"]))
        router = router.refreshed(model, directory, router.today)
        assert len(router.audience.rules._expressions) <= 3
