"""What a rule means: each example is routed, with a model and before the first one."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.events import Document, Preferences
from streamfilter.members import Directory
from streamfilter.routing import Router
from streamfilter.routing.untrained import untrained
from streamfilter.text import lexicon
from tests.routing.keywords import bill, keyword_model

MODEL = keyword_model()


def reached(texts, model=MODEL, field="text", **choices):
    """The texts that an office without a model of its own is sent."""
    router = Router(model, Directory([Preferences(mp_id="new", **choices)]))
    routed = router.route([Document(id="d", **{field: text}) for text in texts])
    return [text for text, one in zip(texts, routed, strict=True) if "new" in one.notifications]


ENGLISH = [
    ("housing", ["Social Housing", "HOUSING"], ["the House", "houses", "housed"]),
    ("house", ["the House", "houses", "housed"], ["housing", "household"]),
    ("Wells", ["in Wells", "WELLS", "Wells’s market"], ["well", "Well done", "oil wells"]),
    ("Reading", ["Reading Gaol"], ["read", "Read it", "second reading"]),
    ("WHO", ["the WHO says", "the W.H.O. says", "“WHO”"], ["who", "Who says"]),
    ("IT", ["IT systems"], ["it", "It is", "its", "ITS"]),
    ("US", ["US tariffs", "U.S. tariffs", "the “U.S.” view", "the U.S.’s view"], ["tell us", "U.S.A.", "Us", "U S"]),
    ("AIDS", ["HIV/AIDS"], ["aid", "hearing aids", "AID"]),
    ("aid", ["hearing aids", "Aid"], ["HIV/AIDS"]),
    ("bus", ["buses", "BUS", "the bus's route"], ["business", "bust"]),
    ("buses", ["bus"], ["abuses"]),
    ("UK", ["U.K.", "the\u00a0U.K", "UK-wide"], ["uk", "U. Then K."]),
    ("U.K. trade", ["UK trade", "U.K. trade"], ["the UK. Trade"]),
    ("NGOs", ["an NGO", "NGOs"], ["Ngo"]),
    ("UN", ["the UN"], ["un-fair"]),
    ("AT&T", ["AT&T"], ["at t"]),
    ("vitamin A", ["Vitamin A"], ["vitamin D", "a vitamin a day"]),
    ("ferries", ["ferry"], ["ferret"]),
    ("child", ["children"], ["childish"]),
    ("woman", ["women"], ["man"]),
    ("flood", ["floods", "flooded", "flooding"], ["floodlight"]),
    ("car", ["cars"], ["care", "cared", "caring", "cares"]),
    ("news", ["News"], ["new"]),
    ("university", ["universities"], ["universal", "universe"]),
    ("not guilty", ["Not guilty"], ["guilty"]),
    (
        "port ash",
        ["Port Ash", "port-ash", "port\nash", "port, ash"],
        ["port. Ash", "port! Ash", "“port.” Ash", "port…ash", "port\n\nAsh", "port; ash", "port of ash"],
    ),
    ("St. Ives", ["St. Ives", "St Ives"], ["St Albans", "Ives"]),
    ("St Ives", ["St. Ives"], []),
    ("Finance (No. 2) Bill", ["the Finance (No. 2) Bill"], ["Finance Bill"]),
    ("Environment, Food and Rural Affairs", ["Environment, Food & Rural Affairs"], ["Environment", "Rural Affairs"]),
    ("health & safety", ["health and safety"], ["health or road safety"]),
    ("3.5 tonnes", ["3.5 tonnes"], ["5 tonnes"]),
    ('"right to buy"', ["Right to Buy"], ["rights to buy", "right of buy", "right buy", "right to buying"]),
    ("“bus”", ["Bus"], ["buses"]),
    ('"The Who"', ["The Who"], ["the who", "Who"]),
    ('"rail AND road"', ["rail AND road"], ["rail, road"]),
    ('"résumé"', ["Résumé", "RESUME"], ["resume"]),
    ("agricult*", ["Agricultural", "agriculture"], ["agric", "nonagricultural"]),
    ("renew* energy", ["renewable energies"], ["renewable"]),
    ("rail AND fares", ["Fares rose. So did rail use."], ["rail", "fares"]),
    ("rail OR tram", ["rail", "trams"], ["bus"]),
    ("rail NOT freight", ["rail"], ["rail freight", "road"]),
    ("rail OR tram AND fares", ["rail", "tram fares"], ["tram"]),
    ("(rail OR tram) AND fares AND NOT (Wales OR freight)", ["tram fares"], ["rail", "rail fares in Wales"]),
    ("rail NOT (freight NOT fares)", ["rail", "rail freight fares"], ["rail freight"]),
]
OTHER_LANGUAGES = [
    ("es", "Casado", ["el señor Casado"], ["caso", "casa", "está casado", "Casa"]),
    ("es", "casa", ["casas"], ["caso", "casado"]),
    ("es", "educacion", ["Educación", "educaciones"], ["educado"]),
    ("es", "ley de vivienda", ["leyes de la vivienda"], ["ley. Vivienda"]),
    ("es", "EEUU", ["EE.UU."], []),
    ("es", "juez", ["jueces"], ["jueves"]),
    ("es", "ganadero", ["ganaderas"], ["ganado"]),
    ("ca", "escola", ["escoles"], ["escolar"]),
    ("gl", "hospital", ["hospitais"], ["hospitalidade"]),
    ("pt", "eleição", ["eleições"], ["eleito"]),
    ("fr", "hôpital", ["les hôpitaux", "l’hôpital"], ["hospitalité"]),
    ("fr", "port", ["ports"], ["porte", "porter"]),
    ("it", "banca", ["banche"], ["banco"]),
    ("de", "Krankenhaus", ["Krankenhäusern"], ["Kranke"]),
    ("de", "Schule", ["Schulen"], ["Schüler", "Schulung"]),
    ("nl", "school", ["scholen"], ["scholier"]),
    ("sv", "skola", ["skolor"], ["skog"]),
    ("da", "skole", ["skolerne"], ["skov"]),
    ("no", "Bergen", ["Bergens"], ["Berg"]),
    ("fi", "koulu", ["kouluissa"], ["koira"]),
    ("et", "kool", ["koolides"], ["koer"]),
    ("hu", "iskola", ["iskolában"], ["ismer"]),
    ("tr", "okul", ["okulları"], ["okyanus"]),
    ("tr", "vergi", ["gelir vergisi"], ["verim"]),
    ("pl", "podatek", ["podatku"], ["podanie"]),
    ("pl", "szkoła", ["szkołach"], ["szkoda"]),
    ("cs", "škola", ["školách"], ["škoda"]),
    ("ro", "spital", ["spitalele"], ["spirit"]),
    ("lt", "mokykla", ["mokykloje"], ["mokestis"]),
    ("eu", "eskola", ["eskolak"], ["esku"]),
    ("ru", "Москва", ["в Москве"], ["москва"]),
    ("ru", "США", ["С.Ш.А."], ["сша"]),
    ("el", "σχολείο", ["ΣΧΟΛΕΙΑ"], ["σχέδιο"]),
    ("ar", "مدرسة", ["المدرسة"], ["مدينة"]),
    ("zh", "住房", ["社会住房政策"], ["居住。房子"]),
]


@pytest.mark.parametrize(("language", "rule", "yes", "no"), [("en", *case) for case in ENGLISH] + OTHER_LANGUAGES)
def test_a_rule_matches_what_it_says_and_nothing_else(language, rule, yes, no):
    model = MODEL if language == "en" else untrained(language)
    for field in ("title", "text"):
        assert reached(yes + no, model, field, always_words=[rule]) == yes


def test_before_the_first_model_each_document_is_read_in_its_own_language():
    texts = ["The buses of the city are late again", "Las casas de la ciudad son muy caras", "El caso de la semana"]
    assert reached(texts, untrained(), always_words=["bus OR casa"]) == texts[:2]


def test_muting_housing_does_not_block_the_house():
    titles = ["Vineyards and the House", "Vineyards and housing"]
    assert reached(titles, field="title", interests=["vineyards"], mute_words=["housing"]) == titles[:1]


def test_a_mute_spares_a_document_that_has_what_it_excludes_even_in_passing():
    router = Router(MODEL, Directory([Preferences(mp_id="coast", mute_words=["quota NOT Wales"])]))
    documents = [Document(id="d", title="Fishing quota", text=bill(place)) for place in ("Wales", "Devon")]
    assert [list(one.notifications) for one in router.route(documents)] == [["coast"], []]


@pytest.mark.parametrize(
    ("interests", "yes", "no"),
    [
        (["housing"], ["Housing Bill"], ["Business of the House"]),
        (["Housing"], ["Social housing"], ["Business of the House"]),
        (["Wells"], ["Wells Cathedral"], ["Well done"]),
        (["Schools; Wells; Tax"], ["School meals"], []),
        (["WHO"], ["The WHO"], ["Who pays"]),
        (["St. Ives harbour. Cycling"], ["Harbour at St Ives", "Cycling"], ["St Albans"]),
        (['"Environment, Food"'], ["Environment, Food and Rural Affairs"], ["Food"]),
        (["rural broadband"], ["Broadband in rural areas"], ["All things rural. Broadband"]),
        (["(rail OR tram*) NOT freight"], ["Tramways"], ["Rail freight"]),
    ],
)
def test_interests_have_the_same_words_and_syntax(interests, yes, no):
    assert reached(yes + no, field="title", interests=interests) == yes


def test_every_occurrence_counts_in_a_text_that_is_full_of_them():
    texts = ["rail fare " * 3000 + ending for ending in ("", "tram fare")]
    assert reached(texts, always_words=["rail fare AND tram fare"], interests=["rail zeppelins NOT rail"]) == texts[1:]


def test_a_long_phrase_and_a_word_of_many_rules_are_found():
    long = "one two three four five six seven eight nine ten"
    assert reached([long, long.replace("ten", "eleven")], always_words=[long]) == [long]
    spellings = ["red bus", "red buses", "red Buses", '"red buses"', "red bus*", "red buse*"]
    offices = Directory(Preferences(mp_id=rule, always_words=[rule]) for rule in spellings)
    assert len(Router(MODEL, offices).score([{"id": "d", "text": "red Buses"}])) == len(spellings)


def test_the_passage_is_where_the_rule_is_met():
    router = Router(MODEL, Directory([Preferences(mp_id="new", always_words=["zeppelins OR (U.S. NOT x)"])]))
    (event,) = router.score([{"id": "d", "text": bill("Tariffs of the U.S. on steel", pages=2)}])
    assert "Tariffs of the U.S." in event.data.passage


def test_rules_go_on_when_the_lexicon_forgets_its_words(monkeypatch):
    monkeypatch.setattr(lexicon, "MAX_REMEMBERED", 1)
    model = replace(MODEL, vocabulary=replace(MODEL.vocabulary))
    router = Router(model, Directory([Preferences(mp_id="new", always_words=["bus"])]))
    texts = ["buses go far", "trams go far", "far go trams", "far go buses"]
    assert [len(router.score([{"id": "d", "text": text}])) for text in texts] == [1, 0, 0, 1]


WORDS = st.sampled_from(["cod", "eel", "the", "ray"])
PHRASES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)


def _both(operator, combine):
    return lambda pair: (
        f"({pair[0][0]} {operator} {pair[1][0]})",
        lambda text: combine(pair[0][1](text), pair[1][1](text)),
    )


RULES = st.recursive(
    PHRASES.map(lambda phrase: (f'"{phrase}"', lambda text: phrase in text)),
    lambda rules: st.one_of(
        st.tuples(rules, rules).map(_both(operator, combine))
        for operator, combine in [("AND", min), ("OR", max), ("NOT", lambda a, b: a and not b)]
    ),
    max_leaves=5,
)


@settings(max_examples=60)
@given(st.lists(RULES, min_size=1, max_size=3), st.lists(st.lists(PHRASES, min_size=1).map(". ".join), min_size=1))
def test_any_rule_does_what_a_plain_reading_of_it_does(rules, texts):
    directory = Directory(Preferences(mp_id=f"office {n}", always_words=[rule]) for n, (rule, _) in enumerate(rules))
    routed = Router(MODEL, directory).route([Document(id="d", text=text) for text in texts])
    for text, one in zip(texts, routed, strict=True):
        assert set(one.notifications) == {f"office {n}" for n, (_, meets) in enumerate(rules) if meets(text)}
