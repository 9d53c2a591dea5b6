import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfilter.events import Document
from streamfilter.text import Analysis, Vocabulary
from streamfilter.text.names import NameFinder

EVERYDAY = "young people live on the hill, near the wells. The bill is green, and is a mark of un hombre casado"
# The names are put together from the names of places, and are nobody's.
NAMES = [
    "Avon Tavistock",
    "Bill Young",
    "Devon Hill",
    "Kent Wells",
    "Clyde R. Penrith",
    "Skye Alnwick",
    "Iona Alnwick",
    "Ávila Logroño Cádiz",
    "Teruel Huesca",
    "Soria Casado",
    "Jurong Bukit Timah",
    "Lorne Yishun Ang Mo",
    "He Punggol",
    "K Sembawang",
    "Bute O'Malvern",
    "Arran (Ari) Oban",
    "Ludlow, Tyne",
    "SZEGED Eger",
    "Rt Hon Sir Fife Kelso MP",
    "Member for Saltmarsh",
    "Member for Ferry Cross",
    "Тверь Самарова",
    "杭州湾",
    "苏州",
]


def vocabulary_of(*languages, text=EVERYDAY):
    return Vocabulary.fit([Document(id="d", text=text, language=languages[0])], Analysis(languages))


def named(text, names=NAMES, language="en", others=(), vocabulary=None):
    vocabulary = vocabulary or vocabulary_of(language)
    found = NameFinder([[name] for name in names], vocabulary, others).find(
        vocabulary.read([Document(id="d", text=text)])
    )
    return [names[member] for member in found.members]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("A letter from Avon Tavistock about ferries.", "Avon Tavistock"),
        ("AVON TAVISTOCK PRESSES THE MINISTRY", "Avon Tavistock"),
        ("“Avon\u00a0Tavi\u00adstock’s bill”", "Avon Tavistock"),
        ("as Avon\nTavistock said", "Avon Tavistock"),
        ("Avon J. Tavistock asked", "Avon Tavistock"),
        ("Present: Tavistock, Avon; and others", "Avon Tavistock"),
        ("by TAVISTOCK Avon", "Avon Tavistock"),
        ("said Mr. Tavistock.", "Avon Tavistock"),
        ("said Sen. A. Tavistock.", "Avon Tavistock"),
        ("Clyde Penrith asked", "Clyde R. Penrith"),
        ("Clyde R. Penrith asked", "Clyde R. Penrith"),
        ("thanks to Bill Young, who", "Bill Young"),
        ("Iona Alnwick asked", "Iona Alnwick"),
        ("Avila Logrono Cadiz", "Ávila Logroño Cádiz"),
        ("A\u0301vila Logron\u0303o asked", "Ávila Logroño Cádiz"),
        ("Logroño Cádiz, Ávila", "Ávila Logroño Cádiz"),
        ("Bukit Timah Jurong asked", "Jurong Bukit Timah"),
        ("Mr Lorne Yishun asked", "Lorne Yishun Ang Mo"),
        ("Mr Yishun Ang Mo asked", "Lorne Yishun Ang Mo"),
        ("Ms He Punggol asked", "He Punggol"),
        ("K Sembawang replied", "K Sembawang"),
        ("Bute O’Malvern and Mr O'Malvern", "Bute O'Malvern"),
        ("Ari Oban", "Arran (Ari) Oban"),
        ("Arran Oban", "Arran (Ari) Oban"),
        ("Tyne Ludlow", "Ludlow, Tyne"),
        ("Eger Szeged", "SZEGED Eger"),
        ("Szeged Eger", "SZEGED Eger"),
        ("Fife Kelso", "Rt Hon Sir Fife Kelso MP"),
        ("the hon. member for Saltmarsh is right", "Member for Saltmarsh"),
        ("The Member for Ferry Cross", "Member for Ferry Cross"),
        ("Как сказала Тверь Самарова, нет", "Тверь Самарова"),
        ("我们今天讨论了很多问题" * 20 + "议员杭州湾提出了问题。", "杭州湾"),
        ("苏州：我同意", "苏州"),
    ],
)
def test_a_name_is_found_however_it_is_written(text, name):
    assert named(text) == [name]


@pytest.mark.parametrize(
    "text",
    [
        "Young people on Capitol Hill drilled wells.",
        "Mr Young and Ms Wells",
        "the bill young people want",
        "Housing Bill Young People Reject",
        "Mr Alnwick asked",
        "The road to Tavistock is shut.",
        "Mr Tavistock Jones asked",
        "Mr Z. Tavistock asked",
        "Mr Tavistock said so. Morven Tavistock is a farmer.",
        "We thank Avon. Tavistock is next.",
        "Avon, Tavistock and Kent",
        "Avon and Tavistock",
        "Morven Tavistock, Avon Perth and others",
        "Tavistock Avon",
        "Huesca Teruel",
        "Clyde Q. Penrith",
        "Ávila Logroño Burgos",
        "Punggol is growing, he said.",
        "Flooding at Saltmarsh and Ferry Cross",
        "a member of Saltmarsh council",
        "Mr Cross",
        "江苏州长",
    ],
)
def test_what_only_resembles_a_name_is_no_mention(text):
    assert named(text) == []


@pytest.mark.parametrize(
    ("language", "text", "names"),
    [
        ("es", "Gracias, señor Teruel Huesca.", ["Teruel Huesca"]),
        ("es", "La Sra. Logroño pregunta", ["Ávila Logroño Cádiz"]),
        ("es", "El señor Casado está casado", []),
        ("fr", "La parole est à M. Tavistock.", ["Avon Tavistock"]),
        ("fr", "La route de Tavistock", []),
        ("de", "Das Wort hat die Kollegin Tavistock.", ["Avon Tavistock"]),
        ("sw", "Avon Tavistock alisema", ["Avon Tavistock"]),
    ],
)
def test_each_language_has_its_forms_of_address(language, text, names):
    assert named(text, language=language) == names


def test_a_name_that_two_members_bear_is_neithers():
    assert named("Avon Tavistock", ["Avon Tavistock", "AVON TAVISTOCK"]) == []


def test_a_former_member_shares_a_surname_but_yields_a_full_name():
    assert named("Mr Tavistock", others=["Morven Tavistock"]) == []
    assert named("Morven Tavistock", others=["Morven Tavistock"]) == []
    assert named("Avon Tavistock", others=["Avon Tavistock"]) == ["Avon Tavistock"]


def test_the_longer_of_two_names_holds():
    names = ["Member for North", "Member for North Moor"]
    assert named("The Member for North Moor", names) == ["Member for North Moor"]
    assert named("The Member for North Moor and the Member for North.", names) == names


def test_small_letters_count_where_the_vocabulary_can_tell_a_name_from_everyday_words():
    rich = vocabulary_of("en", text=" ".join([EVERYDAY, *(f"w{number}" for number in range(5000))]))
    assert named("a letter from avon tavistock", vocabulary=rich) == ["Avon Tavistock"]
    assert named("the bill young people want", vocabulary=rich) == []


def test_rows_say_where_each_document_names_each_member():
    vocabulary = vocabulary_of("en")
    finder = NameFinder([["Avon Tavistock", "Avon Kelso"], [], ["Skye Alnwick"]], vocabulary)
    documents = [
        Document(id="a", title="Skye Alnwick", text="Green people met Avon Kelso, and Avon Tavistock."),
        Document(id="b", title="Avon", text="Tavistock"),
        Document(id="c", title="Avon Tavistock", text="Avon Tavistock"),
    ]
    found = finder.find(vocabulary.read(documents))
    assert [column.tolist() for column in found] == [[0, 0, 2], [0, 2, 0], [5, -1, 13], [False, True, True]]


_PIECES = st.sampled_from(
    ["Avon", "Tavistock", "Mr", "K", "de", "(", ")", ",", ".", " ", " ", "\n", "苏", "ß", "\u0301"]
)
_TEXTS = st.lists(_PIECES | st.text(max_size=3), max_size=14).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(_TEXTS, max_size=4), _TEXTS)
def test_no_name_or_text_hides_a_plain_mention(names, text):
    assert "Skye Alnwick" in named(f"{text}; then Skye Alnwick spoke; {text}", [*names, "Skye Alnwick"])
