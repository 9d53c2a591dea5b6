import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfilter.text.rule_syntax import And, Not, Or, Phrase, RuleSyntaxError, Word, parse, parse_leniently, topics


@pytest.mark.parametrize(
    ("marked", "says"),
    [
        ("rail [AND]", "must follow"),
        ("[OR] rail", "must come before"),
        ("rail AND [OR] tram", "must come before"),
        ("rail AND [(]tram OR bus", "never closed"),
        ("rail OR tram[)]", "never opened"),
        ('rail OR ["right to buy]', "never closed"),
        ('"right to buy" [scheme]', "AND or OR"),
        ("(rail OR tram) [fares]", "AND or OR"),
        ("[NOT] freight", "only narrow"),
        ("rail OR [NOT] freight", "only narrow"),
        ("ag[*]", "three letters"),
        ("[*]culture", "three letters"),
        ("rail [*]", "three letters"),
        ("rail-[*]", "three letters"),
        ("organi[*]ation", "must end"),
        ("rail OR [?]", "no word"),
        ("(" * 10 + "[(]a" + ")" * 11, "nested"),
    ],
)
def test_an_error_points_at_its_place(marked, says):
    with pytest.raises(RuleSyntaxError, match=says) as raised:
        parse(marked.replace("[", "").replace("]", ""))
    error = raised.value
    assert f"{error.text[: error.start]}[{error.text[error.start : error.end]}]{error.text[error.end :]}" == marked
    assert f"character {error.start + 1}" in str(error)


def test_topics_part_at_commas_and_sentences_but_not_within_a_name():
    written = 'St. Ives, U.K. trade; "food, drink". Cycling\n(a, b) OR c'
    assert topics(written) == ["St. Ives", "U.K. trade", '"food, drink"', "Cycling", "(a, b) OR c"]


def _phrases(quoted):
    texts = st.sampled_from(["rail", "and", "Año", "WHO", "2030"])
    word = st.builds(lambda text, prefix: Word(text, prefix and not quoted), texts, st.booleans())
    return st.builds(Phrase, st.lists(word, min_size=1, max_size=3).map(tuple), st.just(quoted))


def _larger(smaller):
    several = st.lists(smaller, min_size=2, max_size=3).map(tuple)
    return several.map(And) | several.map(Or) | st.builds(lambda a, b: And((a, Not(b))), smaller, smaller)


def written(expression, within=None):
    """With only the brackets that precedence needs."""
    if isinstance(expression, Phrase):
        text = " ".join(word.text + "*" * word.prefix for word in expression.words)
        return f'"{text}"' if expression.quoted else text
    if isinstance(expression, Not):
        return f"NOT {written(expression.part, Not)}"
    kind = type(expression)
    text = f" {kind.__name__.upper()} ".join(written(part, kind) for part in expression.parts)
    return text if within is None or (kind, within) == (And, Or) else f"({text})"


@given(st.recursive(_phrases(False) | _phrases(True), _larger, max_leaves=8))
def test_an_expression_that_is_written_out_is_read_back(expression):
    assert parse(written(expression)) == expression


@given(
    st.lists(st.sampled_from([*'()"“*.,& ', " AND ", " OR ", " NOT ", "rail", "U.K"]) | st.characters()).map("".join)
)
def test_any_text_is_read_or_refused_at_a_place_within_it(text):
    try:
        expected = parse(text)
    except RuleSyntaxError as error:
        span, expected = (error.start, error.end), None
    if expected is None:
        assert 0 <= span[0] <= span[1] <= len(text)
        assert isinstance(parse_leniently(text), Phrase | None)
    else:
        assert parse_leniently(text) == expected
